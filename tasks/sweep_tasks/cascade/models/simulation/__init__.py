"""Forward simulation of cascades from given seeds: a plain way, and a bit-parallel one."""
