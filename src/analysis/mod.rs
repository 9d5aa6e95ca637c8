//! Static metrics: counts, loops, liveness and occupancy.
