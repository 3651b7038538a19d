/**
 * One parser for each syntax that settings use, Braid's own and NCCL's. None of them knows a setting.
 *
 * <p>May use no other package.
 */
package io.braid.internal.config.syntax;
