/* Stats in Prometheus's text format. */
#ifndef COMMAND_PROMETHEUS_H
#define COMMAND_PROMETHEUS_H

#include "monitor/snapshot.h"

void print_metrics(const json_t *snapshots);

#endif
