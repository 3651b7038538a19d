/**
 * {@code braid doctor}: the checks of a node and of a job, and their report.
 *
 * <p>May use {@code backend}, {@code cli.doctor.probe}, {@code cli.doctor.system}, {@code cli.launch},
 * {@code cli.text}, {@code config}, {@code config.syntax}, {@code internal}, {@code os}, {@code reduction},
 * {@code rendezvous}, {@code spi}, {@code stats}, {@code tcp.socket}, {@code tls} and {@code util}.
 */
package io.braid.internal.cli.doctor;
