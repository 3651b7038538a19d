/**
 * The data set and the command line that the example trainers share. It uses neither Spark nor DJL.
 */
package io.braid.examples.common;
