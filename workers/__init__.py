"""The work behind the API: judging pairs, unpacking archives, delivering webhooks, and sweeping up after faults."""
