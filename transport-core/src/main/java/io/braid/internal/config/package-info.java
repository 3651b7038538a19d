/**
 * Every setting, declared once with its type, default and help, and how variables give it a value.
 *
 * <p>May use {@code util} and {@code config.syntax}.
 */
package io.braid.internal.config;
