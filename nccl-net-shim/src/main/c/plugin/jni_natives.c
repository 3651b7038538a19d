#include "jni_natives.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <sys/socket.h>

#include "fork_guard.h"
#include "log.h"
#include "signal_guard.h"

struct device devices[MAX_DEVICES];
int device_count;

static void copy_text(JNIEnv *env, jbyteArray utf8, char *text, jsize capacity) {
    jsize length = (*env)->GetArrayLength(env, utf8);
    length = length < capacity ? length : capacity - 1;
    (*env)->GetByteArrayRegion(env, utf8, 0, length, (jbyte *)text);
    text[length] = '\0';
}

#define NATIVE_ARGUMENTS JNIEnv *env __attribute__((unused)), jclass owner __attribute__((unused))

static void JNICALL native_log(NATIVE_ARGUMENTS, jint level, jbyteArray utf8) {
    char line[LOG_LINE_BYTES];
    copy_text(env, utf8, line, sizeof line);
    log_line((enum log_level)level, "%s", line);
}

static void JNICALL native_describe_device(NATIVE_ARGUMENTS, jint index, jbyteArray name, jbyteArray pci_path,
                                           jint speed_mbps) {
    static char names[MAX_DEVICES][64], pci_paths[MAX_DEVICES][PATH_MAX];
    if (index >= 0 && index < MAX_DEVICES) {
        copy_text(env, name, names[index], sizeof *names);
        copy_text(env, pci_path, pci_paths[index], sizeof *pci_paths);
        devices[index] = (struct device){names[index], pci_paths[index][0] ? pci_paths[index] : NULL, speed_mbps};
        device_count = index + 1;
    }
}

static void JNICALL native_guard_faults(NATIVE_ARGUMENTS) {
    signal_guard_check_faults();
}

static void JNICALL native_descriptor_opened(NATIVE_ARGUMENTS, jint descriptor) {
    fork_guard_add(descriptor);
}

static void JNICALL native_descriptor_closing(NATIVE_ARGUMENTS, jint descriptor) {
    fork_guard_remove(descriptor);
}

static jint JNICALL native_recv(NATIVE_ARGUMENTS, jint socket, jlong address, jint length, jint flags) {
    ssize_t count = recv(socket, (void *)(intptr_t)address, (size_t)length, flags);
    return count >= 0 ? (jint)count : -errno;
}

static const JNINativeMethod NATIVES[] = {
    {"log", "(I[B)V", native_log},
    {"describeDevice", "(I[B[BI)V", native_describe_device},
    {"guardFaults", "()V", native_guard_faults},
    {"descriptorOpened", "(I)V", native_descriptor_opened},
    {"descriptorClosing", "(I)V", native_descriptor_closing},
    {"recv", "(IJII)I", native_recv},
};

bool jni_natives_register(JNIEnv *env, jclass owner) {
    return (*env)->RegisterNatives(env, owner, NATIVES, sizeof NATIVES / sizeof *NATIVES) == JNI_OK;
}
