/**
 * Forms a Braid group from the tasks of a Spark barrier stage. It may use Spark, the public API, and the core's choice
 * of interfaces.
 */
package io.braid.spark;
