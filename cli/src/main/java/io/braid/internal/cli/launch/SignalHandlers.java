package io.braid.internal.cli.launch;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.util.function.IntConsumer;

/** Signal handlers, through {@code sun.misc.Signal}. Naming that class is a compiler warning with no off switch. */
final class SignalHandlers {
    private SignalHandlers() {}

    /** Has {@code handler} called with the signal's number, on a thread of the JVM's. */
    static void handle(String name, IntConsumer handler) {
        try {
            Class<?> signalType = Class.forName("sun.misc.Signal");
            Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
            Object signal = signalType.getConstructor(String.class).newInstance(name);
            int number = (Integer) signalType.getMethod("getNumber").invoke(signal);
            MethodHandle accept = MethodHandles.publicLookup()
                    .findVirtual(IntConsumer.class, "accept", MethodType.methodType(void.class, int.class));
            MethodHandle call = MethodHandles.dropArguments(
                    MethodHandles.insertArguments(accept, 0, handler, number), 0, signalType);
            signalType
                    .getMethod("handle", signalType, handlerType)
                    .invoke(null, signal, MethodHandleProxies.asInterfaceInstance(handlerType, call));
        } catch (InvocationTargetException e) {
            // Under -Xrs the JVM refuses. The signal then ends this process, and the reaper ends the ranks.
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this Java runtime lacks the module jdk.unsupported", e);
        }
    }
}
