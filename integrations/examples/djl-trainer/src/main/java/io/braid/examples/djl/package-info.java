/**
 * An example that trains a network with DJL, one process a rank. Of Braid it uses only the public API.
 */
package io.braid.examples.djl;
