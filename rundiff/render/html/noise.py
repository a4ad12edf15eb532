"""Lines that a reader skips. They are only ever folded away: no verdict depends on these patterns."""

import re

# What the runner and the package manager say of their own work. It differs between any two runs.
_CHATTER = r"""
    \s*$
  | \[INFO\]\ (?!\w+ing\ \S+\ against\ )                    # Crater's own lines, but for its heading
  | [0-9a-f]{64}$                                           # a container's id
  | \s*(?:Download(?:ing|ed)|Updating|Blocking|Locking|Installed|Resolving|Cloning|Finished)[ :]
  | \{"reason":"(?:compiler-artifact|build-script-executed)"
  | [\s\d.]*+(?:ms\ +)?✓\s                                   # a package that Julia precompiled
  | \s+\d+\ dependenc\w+\ successfully\ precompiled
  | \s+\d+:\ +(?:0x[0-9a-f]+\ -\ |[<\w]\S*::)               # a frame of a Rust backtrace
  | \ {12,}+at\ \S+:\d+(?::\d+)?$                           # and its place
"""

# Work that went well. It matters only where the other side lacks it.
_ROUTINE = r"""
    \s+(?:Compiling|Checking|Fresh|Adding|Documenting|Executable|PASS)\s
  | test\ .*\ \.\.\.\ (?:ok|ignored)$
  | \.+(?:\ \d+/\d+)?$                                      # passing tests under `-q`
  | [\s⌃⌅→]*\[[0-9a-f]{8}\]\                                # a package in Julia's manifest
"""

is_chatter = re.compile(_CHATTER, re.VERBOSE).match
is_routine = re.compile(f"{_CHATTER}|{_ROUTINE}", re.VERBOSE).match
