/**
 * Small complete programs to copy from. They use only the public API.
 */
package io.braid.samples;
