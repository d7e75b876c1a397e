#pragma once

#include <string>

#include "engine/run/journal_queue.hpp"
#include "engine/run/reader.hpp"
#include "engine/run/runner.hpp"

namespace relight {

struct Ports {
  Clock& clock;
  Cluster& cluster;
  Journal& journal;
  Worker& worker;
};

// What submitting, cancelling, waiting and recovering share. No port may call back once it is destroyed.
struct Engine {
  Engine(const Ports& ports, std::string cluster_name, std::string actor)
      : cluster(std::move(cluster_name)),
        self{ports.journal.self(), std::move(actor)},
        clock(ports.clock),
        journal(ports.journal, ports.worker, ports.clock),
        reader(ports.cluster, ports.clock),
        runner(ports.clock, ports.cluster, journal, self) {}

  const std::string cluster;  // the journal's name for it
  const Self self;
  Clock& clock;
  JournalQueue journal;
  Reader reader;
  Runner runner;
};

}  // namespace relight
