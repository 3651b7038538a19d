/** How the ranks of a job find each other, before there are any links. */
package io.braid.internal.rendezvous;
