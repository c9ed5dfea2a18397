// Shares a catalogue problem out between threads.
#pragma once

#include "../hypkern.h"
#include "parallel.h"

// One thread's share of one group. `part` numbers the tasks of a group.
struct Task {
  int64_t group, part;
  Span queries, items;
};

// How a problem is shared out: by whole groups, or each group by its queries or by its items.
struct Division {
  int64_t threads, parts;
  bool by_items;

  // Tasks that split the queries each pack every item; those that split the items each keep
  // results for every query. `query_cost` weighs a query against an item in that choice.
  explicit Division(const hk_problem& p, double query_cost = 1) {
    const double work = double(p.groups) * (p.u.count + 12) * p.v.count * (p.d + 48);
    threads = thread_count(p.queue, work, 1 << 20);
    by_items = p.v.count >= query_cost * p.u.count || p.u.count < 12 * threads;
    const int64_t most = by_items ? (p.v.count + 63) / 64 : p.u.count;
    parts = p.groups >= threads ? 1 : std::min(threads, most);
  }

  int64_t item_parts() const { return by_items ? parts : 1; }

  // Runs body(task) for all tasks, and finish(group) once those of a group are done.
  template <class Body, class Finish>
  void run(const hk_problem& p, Body body, Finish finish) const {
    const Span queries{0, p.u.count}, items{0, p.v.count};
    if (parts == 1) {
      const int64_t count = std::min(threads, p.groups);
      return for_each_part(count, [&](int64_t thread) {
        const Span own = piece(p.groups, 1, thread, count);
        for (int64_t group = own.begin; group < own.end; ++group)
          body(Task{group, 0, queries, items}), finish(group);
      });
    }
    for (int64_t group = 0; group < p.groups; ++group) {
      for_each_part(parts, [&](int64_t part) {
        if (by_items)
          body(Task{group, part, queries, piece(p.v.count, 64, part, parts)});
        else
          body(Task{group, part, piece(p.u.count, 1, part, parts), items});
      });
      finish(group);
    }
  }
  template <class Body>
  void run(const hk_problem& p, Body body) const {
    run(p, body, [](int64_t) {});
  }
};
