/**
 * {@code braid doctor}: the checks of a node and of a job, and their report. It may use its sub-packages,
 * {@code launch}, {@code text} and the core.
 */
package io.braid.internal.cli.doctor;
