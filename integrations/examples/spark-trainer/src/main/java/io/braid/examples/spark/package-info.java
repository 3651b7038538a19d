/**
 * An example that trains one classifier on Spark, with Braid and with treeAggregate. Of Braid it uses only the public
 * API.
 */
package io.braid.examples.spark;
