/**
 * Data-parallel training for the Deep Java Library. It may use DJL and Braid's public API.
 */
package io.braid.djl;
