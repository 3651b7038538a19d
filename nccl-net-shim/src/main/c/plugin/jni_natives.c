#include "jni_natives.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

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

#define NATIVE_ARGUMENTS JNIEnv *env __attribute__((unused)), jobject owner __attribute__((unused))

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

static atomic_llong linger_ns;

long long jni_natives_linger_ns(void) {
    return atomic_load(&linger_ns);
}

static void JNICALL native_set_linger(NATIVE_ARGUMENTS, jlong length_ns) {
    atomic_store(&linger_ns, length_ns);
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

/* The calls of Libc.java, which spare the plugin's start the loading of JNA. */

static jlong or_errno(long result) {
    return result >= 0 ? result : -errno;
}

static void *pointer(jlong address) {
    return (void *)(intptr_t)address;
}

static jlong JNICALL native_send(NATIVE_ARGUMENTS, jint socket, jlong address, jlong length, jint flags) {
    return or_errno(send(socket, pointer(address), (size_t)length, flags));
}

static jlong JNICALL native_recv(NATIVE_ARGUMENTS, jint socket, jlong address, jlong length, jint flags) {
    return or_errno(recv(socket, pointer(address), (size_t)length, flags));
}

static jlong JNICALL native_recvmsg(NATIVE_ARGUMENTS, jint socket, jlong message, jint flags) {
    return or_errno(recvmsg(socket, pointer(message), flags));
}

static jlong JNICALL native_pipe2(NATIVE_ARGUMENTS, jlong ends, jint flags) {
    return or_errno(pipe2(pointer(ends), flags));
}

static jlong JNICALL native_fcntl(NATIVE_ARGUMENTS, jint descriptor, jint command, jlong argument) {
    return or_errno(fcntl(descriptor, command, argument));
}

static jlong JNICALL native_vmsplice(NATIVE_ARGUMENTS, jint pipe, jlong iovec, jlong count, jint flags) {
    return or_errno(vmsplice(pipe, pointer(iovec), (size_t)count, (unsigned)flags));
}

static jlong JNICALL native_splice(NATIVE_ARGUMENTS, jint from, jint to, jlong length, jint flags) {
    return or_errno(splice(from, NULL, to, NULL, (size_t)length, (unsigned)flags));
}

static jlong JNICALL native_close(NATIVE_ARGUMENTS, jint descriptor) {
    return or_errno(close(descriptor));
}

static jlong JNICALL native_sched_setaffinity(NATIVE_ARGUMENTS, jlong mask_bytes, jlong mask) {
    return or_errno(sched_setaffinity(0, (size_t)mask_bytes, pointer(mask)));
}

static const JNINativeMethod NATIVES[] = {
    {"log", "(I[B)V", native_log},
    {"describeDevice", "(I[B[BI)V", native_describe_device},
    {"setLinger", "(J)V", native_set_linger},
    {"guardFaults", "()V", native_guard_faults},
    {"descriptorOpened", "(I)V", native_descriptor_opened},
    {"descriptorClosing", "(I)V", native_descriptor_closing},
    {"send", "(IJJI)J", native_send},
    {"recv", "(IJJI)J", native_recv},
    {"recvmsg", "(IJI)J", native_recvmsg},
    {"pipe2", "(JI)J", native_pipe2},
    {"fcntl", "(IIJ)J", native_fcntl},
    {"vmsplice", "(IJJI)J", native_vmsplice},
    {"splice", "(IIJI)J", native_splice},
    {"close", "(I)J", native_close},
    {"schedSetAffinity", "(JJ)J", native_sched_setaffinity},
};

bool jni_natives_register(JNIEnv *env, jclass owner) {
    return (*env)->RegisterNatives(env, owner, NATIVES, sizeof NATIVES / sizeof *NATIVES) == JNI_OK;
}
