/* Calls from C into JniEntryPoints.java, which makes every decision. */
#ifndef BRAID_JNI_BRIDGE_H
#define BRAID_JNI_BRIDGE_H

#include <jni.h>
#include <stdbool.h>

#include "../nccl_net.h"

enum java_method {
    JAVA_INIT,
    JAVA_EXIT,
    JAVA_LISTEN,
    JAVA_CONNECT,
    JAVA_ACCEPT,
    JAVA_REGISTER,
    JAVA_DEREGISTER,
    JAVA_SEND,
    JAVA_RECEIVE,
    JAVA_TEST,
    JAVA_CLOSE,
    JAVA_COLL_LISTEN,
    JAVA_COLL_CONNECT,
    JAVA_COLL_DEREGISTER,
    JAVA_COLL_ALLREDUCE,
    JAVA_COLL_TEST,
    JAVA_METHOD_COUNT
};

/*
 * Every method returns one of these: a negated net_result; JAVA_NOTHING, for "done" or "not yet"; or a value from
 * JAVA_FIRST_VALUE up. Zero is left out, as JNI returns it when a method throws.
 */
enum { JAVA_NOTHING = 1, JAVA_FIRST_VALUE = 2 };

/* A request with this bit had finished when it was posted, and its low bits are the message's size. */
#define JAVA_FINISHED (INT64_C(1) << 62)

/*
 * Starts or joins the JVM if need be, and returns a context. One that is not `finalized_later` is the context of the
 * whole process, which a NULL context stands for.
 */
jlong jni_bridge_init(net_logger logger, bool finalized_later);

/* Whether calls can be made: an init has succeeded, and this is not a forked child. Warns if not. */
bool jni_bridge_is_ready(void);

jlong jni_bridge_call(enum java_method method, const jvalue *arguments);

#endif
