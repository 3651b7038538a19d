/**
 * Every setting, declared once with its type, default and help, and how variables give it a value. Also the variables
 * of the launchers.
 *
 * <p>May use {@code util} and {@code config.syntax}.
 */
package io.braid.internal.config;
