"""The built-in rules: the operating system's errors, and how common programs word them.

The first rule that fits a line wins. Each has a line that proves it and a near miss in the tests.
"""

from rundiff.judge.rule import Rule
from rundiff.run import Cause


def _any(*wordings: str) -> str:
    return "|".join(wordings)


RULES = (
    Rule(
        name="disk-full",
        cause=Cause.DISK_FULL,
        pattern=_any(
            r"no space left on device|\bENOSPC\b|\bStorageFull\b|\(os error (?:28|122)\)",
            r"dis[kc] quota exceeded|\bEDQUOT\b|kind: (?:Filesystem)?QuotaExceeded",
            r"not enough (?:free )?(?:disk )?space (?:on|for|in|left|available)|insufficient disk space",
            r"(?:disk|file ?system|device) (?:is )?full\b|\bSQLITE_FULL\b|\bDiskFull\b|out of dis[kc] ?space",
        ),
        why="The disk filled up.",
    ),
    Rule(
        name="linker-bus-error",
        cause=Cause.DISK_FULL,
        pattern=r"\b(?:ld|lld|mold|collect2)\b.*(?:signal 7\b|bus error)|linking with .*(?:signal: 7\b|SIGBUS)",
        why="A linker maps its output file, and dies of a bus error when the disk cannot hold it.",
    ),
    Rule(
        name="short-write",
        cause=Cause.DISK_FULL,
        pattern=r"wrote only \d+ of \d+ bytes|failure writing output to destination|curl: \(23\)|out of diskspace",
        why="A program could not write all of its output, as on a full disk.",
        weak=True,
    ),
    Rule(
        name="no-more-processes",
        cause=Cause.ENVIRONMENT,
        pattern=_any(
            r"\b(?:v?fork|spawn|clone|thread|pthread_create|exec)\w*\b"
            r".*(?:resource temporarily unavailable|\bEAGAIN\b)",
            r"\b(?:can(?:no|')t|unable to|failed to) (?:v?fork\b|(?:create|start) (?:a |new |native |worker )*thread)",
        ),
        why="The machine allowed no more processes or threads.",
    ),
    Rule(
        name="allocation-failed",
        cause=Cause.OOM,
        pattern=_any(
            r"memory allocation of \d{1,13} bytes failed|can(?:no|')t allocate (?:memory|\d+ bytes)|\bENOMEM\b",
            r"\bout[ _-]?of[ _-]?memory|memory exhausted|std::bad_alloc|\bMemoryError\b|\(os error (?:12|1455)\)",
            r"(?:failed|unable) to allocate (?:memory|\d)",
            r"could not (?:allocate|reserve enough) (?:\w+ )?(?:memory|space)",
            r"insufficient memory|not enough memory|paging file is too small|kind: AllocError|malloc(?:\(\))? failed",
        ),
        why="An allocation failed: the machine was out of memory.",
    ),
    Rule(
        name="killed",
        cause=Cause.OOM,
        pattern=_any(
            r"signal:? \(?(?:9\b|SIGKILL|KILL\b|killed)|killed signal terminated|killed by (?:SIGKILL|signal 9)",
            r"unix_wait_status\((?:9|35072)\)|ProcessSignaled\(9\)|ProcessExited\(137\)|<Signals\.SIGKILL",
            r"(?:exit(?:ed with)? (?:code|status):?|\] Error) 137\b",
            r"(?:^|\d |\] |: )Killed(?:$|\s{2}| \(program|: 9)|OOMKilled",
        ),
        why="A process got SIGKILL, which the kernel sends when memory runs out.",
    ),
    Rule(
        name="port-in-use",
        cause=Cause.PORT_IN_USE,
        pattern=_any(
            r"address (?:is )?(?:already )?in use|\bEADDRINUSE\b|\bAddrInUse\b|\(os error (?:98|10048)\)",
            r"only one usage of each socket address",
            r"port (?:\d+ )?is (?:already )?(?:allocated|in use)|port \d+ already in use",
        ),
        why="Another process held the port.",
    ),
    Rule(
        name="name-resolution",
        cause=Cause.NETWORK,
        pattern=_any(
            r""
            r"(?:could ?n[o']t|cannot|unable to|failed to) (?:resolve|look ?up) (?:host|proxy|address)",
            r"failure in name resolution|name or service not known|nodename nor servname|no such host\b|unknown ?host",
            r"no address associated with (?:host)?name|\bEAI_(?:AGAIN|NONAME|NODATA)\b|\bENOTFOUND\b|\bDNS ?error\b",
            r"could not translate host name|temporary failure resolving|resolving timed out|\bgaierror\b|bad hostname",
        ),
        why="A host's name could not be resolved.",
    ),
    Rule(
        name="unreachable",
        cause=Cause.NETWORK,
        pattern=_any(
            r"connection ?refused|actively refused|\bE(?:CONNREFUSED|NETUNREACH|HOSTUNREACH|NETDOWN)\b",
            r"(?:network|host) ?(?:is )?unreachable|network is down",
            r"no route to host|\(os error (?:101|111|113|10061)\)",
            r"(?:could ?n[o']t|failed to) connect to (?:server|host|\S+ port \d+)|ConnectException",
            r"connect(?:ion)? (?:to \S+ )?timed out|\bETIMEDOUT\b|\(os error (?:110|10060)\)|\bcurl: \((?:5|6|7|28)\)",
            r"timeout was reached|operation timed out after \d+ milliseconds|operation too slow|ConnectTimeout",
        ),
        why="A server could not be reached.",
    ),
    Rule(
        name="connection-lost",
        cause=Cause.NETWORK,
        pattern=_any(
            r"connection ?(?:was )?(?:reset|aborted)|\bECONN(?:RESET|ABORTED)\b|forcibly closed by the remote",
            r"remote end (?:hung up|closed connection)|empty reply from server|transfer closed with|socket hang up",
            r"server closed the connection|\bcurl: \((?:18|35|52|55|56|92)\)|RPC failed; curl|SSL connect error",
            r"(?:TLS|SSL) handshake time|spurious network error|failure when receiving data from the peer",
        ),
        why="A connection broke.",
        weak=True,
    ),
    Rule(
        name="server-unavailable",
        cause=Cause.NETWORK,
        pattern=_any(
            r"\b(?:502 bad gateway|503 service (?:temporarily )?unavailable|504 gateway time|429 too many requests)",
            r"(?:HTTP(?:/[\d.]+| error| status(?: code)?)?|returned error:?|\bERROR|status code:?) (?:429|50[234])\b",
            r"failed to get successful HTTP response.*got (?:429|5\d\d)",
            r"API rate limit exceeded|\(50[234]\) (?:Server|Bad|Gate)",
        ),
        why="A server answered that it was unavailable.",
        weak=True,
    ),
    Rule(
        name="file-limit",
        cause=Cause.ENVIRONMENT,
        pattern=_any(
            r"too many open files|\bE[MN]FILE\b|\(os error 2[34]\)|no file descriptors available",
            r"file size limit exceeded|\bSIGXFSZ\b|file watch(?:ers)? limit|inotify (?:watch|instance) limit",
        ),
        why="The process reached a limit that the machine sets on files.",
    ),
    Rule(
        name="file-system",
        cause=Cause.ENVIRONMENT,
        pattern=_any(
            r"read-?only ?file ?system|\bEROFS\b|text file busy|\bETXTBSY\b|ExecutableFileBusy",
            r"stale (?:NFS )?file handle|input/output error|disk I/O error|being used by another process",
            r"extern location for \S+ does not exist|attempt to write a readonly database",
        ),
        why="The file system was read-only, busy or broken.",
    ),
    Rule(
        name="permission",
        cause=Cause.ENVIRONMENT,
        pattern=r"permission ?denied|operation not permitted|access is denied|\bE(?:ACCES|PERM)\b",
        why="The sandbox denied access.",
        weak=True,
    ),
    Rule(
        name="missing-program",
        cause=Cause.ENVIRONMENT,
        pattern=_any(
            r"command not found|\b(?:ba|da)?sh: (?:line )?\d+: (?:exec: )?\S+: not found|linker `[^`]+` not found",
            r"is not recognized as (?:an internal|the name of)",
            r"(?:program|executable file) not found|not found in \$?PATH",
            r"\b(?:spawn|exec|execute|run|launch|start|invoke)(?:ing|vp)?\b"
            r".*(?:\(os error 2\)|code: 2, kind: NotFound|\bENOENT\b)",
            r"failed to find tool|is `[^`]+` (?:not )?installed\?",
            r"\b(?:env|make(?:\[\d+\])?): '?[\w.+-]+'?: No such file",
            r"cannot run program|no such (?:sub)?command: `",
            r"toolchain '[^']+' is not installed|is not installed for the toolchain",
            r"(?:exit(?:ed with)? (?:code|status):?|\] Error) 127\b|ProcessExited\(127\)|unix_wait_status\(32512\)",
            r"pkg-config command could not be found|unable to find a build program",
            r"no CMAKE_\w+_COMPILER could be found|no acceptable C compiler found",
        ),
        why="A program that the run needs was not on the machine.",
        weak=True,
    ),
    Rule(
        name="sandbox",
        cause=Cause.ENVIRONMENT,
        pattern=_any(
            r"error response from daemon|cannot connect to the docker daemon|OCI runtime \w+ failed",
            r"sandbox container could not be created",
        ),
        why="The sandbox failed.",
    ),
)
