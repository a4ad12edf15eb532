"""A failure free of its package's own names, so that one bug has one id wherever it strikes.

Triagers' marks hang on these ids. The tests pin them: a change here must keep the id of every failure that has one.
"""

import hashlib
import re

from rundiff.judge.describe import shorten, title
from rundiff.normalize import fingerprint, normalize_file, normalize_line, normalize_test
from rundiff.report import RootCause
from rundiff.run import Cause, CompilerPanic, Diagnostic, Failure

# Names that mean the same in every package, and so tell one bug from another.
_STANDARD_NAMES = (
    r"Option|Result|Vec|VecDeque|Box|Rc|Arc|String|str|Cow|Cell|RefCell|Mutex|RwLock|Pin|Path|PathBuf|OsStr(?:ing)?"
    r"|CStr(?:ing)?|(?:Hash|BTree)(?:Map|Set)|TypeId|Duration|Instant|SystemTime|(?:Socket|Ip|Ipv[46])Addr\w*|File"
    r"|Send|Sync|Sized|Unpin|Copy|Clone|Drop|Default|Debug|Display|Hash|(?:Partial)?(?:Eq|Ord)|(?:Try)?(?:From|Into)"
    r"|AsRef|AsMut|Borrow|Deref(?:Mut)?|(?:From|Into)?Iterator|Fn(?:Mut|Once)?|Future|Error|(?:Ref)?UnwindSafe"
    r"|PhantomData|NonNull|NonZero\w*|MaybeUninit|Range\w*|dyn|impl|mut|const|fn|as|for|Self|bool|char"
)
_NUMBER_TYPE = r"\{(?:integer|float)\}|\b[iuf](?:8|16|32|64|128|size)\b"
# The first name that these quote is the bug: a feature, a method or a macro that the toolchain gained or lost.
_NAMES_ITS_BUG = r"feature|no (?:method|function or associated item|associated \w+) named|macro|attribute"
_STANDARD_PATH = r"(?:std|core|alloc|proc_macro)::"
# Old toolchains report these from the library's source, whoever is at fault.
_FROM_ANY_CALLER = r"called `|index out of|attempt to |range (?:start|end)|byte index|assertion `|assertion failed: `"
# Messages that any bug can give: only the package and the test tell such failures apart.
_SAYS_NOTHING = (
    r"assertion |called `Option::|explicit panic|index out of bounds|attempt to |not (?:yet )?implemented|Box<"
    r"|internal error: entered|the (?:test|compiler)\b|test did not panic|Test (?:compiled|executable)|tests failed"
    r"|(?:Bounds|Inexact|Divide|UndefRef|Assertion|Domain)Error|TaskFailedException|syntax error"
    r"|fatal runtime error: stack overflow|\d+ of \d+ tests|.*(?:[Ss]egmentation|StackOverflow|signal:? \(?\d)|$"
)


def root_cause(failure: Failure, cause: Cause, package: str | None) -> RootCause:
    shared = None if cause in (Cause.OOM, Cause.TIMEOUT) else _signature(failure)
    key, heading = shared or _own(failure, package)
    return RootCause(id=hashlib.sha256(key.encode()).hexdigest()[:12], title=shorten(heading))


def _signature(failure: Failure) -> tuple[str, str] | None:
    """What is hashed, and a title. None if nothing in the failure can be recognised in another package."""
    diagnostic = failure.diagnostic
    if failure.panic:
        return _compiler_panic(failure.panic), title(failure)
    if diagnostic and diagnostic.column and not failure.detail:
        return _compile_error(diagnostic)
    if failure.detail and failure.line:
        exception = re.sub(r"\b\d+\b", "0", failure.detail)
        return None if re.match(_SAYS_NOTHING, exception) else (f"exception {exception}", failure.detail)
    if failure.message == "linking failed":
        return f"link {fingerprint(failure.detail or '')}", title(failure)
    file = normalize_file(failure.file) or ""
    if file.startswith("library/") and not re.match(_FROM_ANY_CALLER, failure.message) and "panicking" not in file:
        message = failure.message.partition("\n")[0]
        return f"panic {fingerprint(message)}", normalize_line(message)
    if failure.assertion or failure.site:
        return _changed_value(failure)
    from_script = diagnostic and failure.detail and failure.message.startswith("the build script")
    message = ((failure.detail or "") if from_script else failure.message).partition("\n")[0]
    if re.match(_SAYS_NOTHING, message) or len(message.split()) < 3:
        return None
    if diagnostic and not from_script:
        return f"tool {fingerprint(message)}", title(failure)
    masked = re.sub(r'"[^"]*"|(?<!called )`[^`]*`', "_", fingerprint(message))
    if len(masked.partition("` value: ")[2] or masked) < 12:  # all that it says is in quotes
        masked = fingerprint(message)
    return f"panic {masked}", normalize_line(message)


def _own(failure: Failure, package: str | None) -> tuple[str, str]:
    owner = failure.package or package
    what = normalize_test(failure.test.name) if failure.test else fingerprint(failure.message)
    return f"own {owner} {failure.cause} {what}", f"{owner}: {title(failure)}" if owner else title(failure)


def _compiler_panic(panic: CompilerPanic) -> str:
    """Its plain words, which leaves out the program's types and names. Lines move from release to release."""
    prose = re.findall(r"(?:^[A-Z]|(?<!\S)[a-z])[a-z]*+(?=[.,:]?(?:\s|$))", _unquoted(panic.message))[:16]
    if len(prose) >= 4 and not re.match(_SAYS_NOTHING, panic.message):
        return f"ice {' '.join(prose)}"
    return f"ice {' '.join(prose)} {(panic.place or '').partition(':')[0]} {(panic.query or '').partition(' ')[0]}"


def _unquoted(message: str) -> str:
    return re.sub(r"`[^`]*`|\([^()]*\)", " ", message)


def _compile_error(diagnostic: Diagnostic) -> tuple[str, str]:
    code, message, text = diagnostic.code, diagnostic.message, diagnostic.text
    heading = f"{code}: {message}" if code else message
    if code and not re.fullmatch(r"E\d{4}", code):
        return f"lint {code}", heading
    if code in ("E0282", "E0283", "E0284"):  # the compiler words a failed inference by where it gave up
        inferred = re.search(r"(?:needed for|satisfy|satisfying) `([^`]+)`", text) or re.search(r": (\w+<_>) =", text)
        if inferred and inferred[1] not in message:
            heading += f" for `{inferred[1]}`"
        return f"{code} {_skeleton(inferred[1]) if inferred else ''}", heading
    if code == "E0557" and (feature := _word_at(diagnostic)):
        return f"{code} {feature}", f"{heading}: `{feature}`"
    named = re.findall(r"`([^`]+)`", message)
    clashes = "is ambiguous" in message and re.search(rf"{_STANDARD_PATH}|prelude", text)
    kept = named[0] if named and (clashes or re.search(_NAMES_ITS_BUG, message)) else ""
    if method := _standard_method(diagnostic):
        return f"{code} calling {method}", f"{heading}, in a call of `{method}`"
    if kept:
        return f"{code} {_unquoted(message.partition(' found for')[0])} {kept}", heading
    # A headline that names nothing says less than its first label or note.
    label = None if named else re.search(r"(?m)(?:\^ |= note: (?!this error|for more|see |`#))(.*`.*)$", text)
    words = f"{message} {label[1]}" if label else message
    shape = re.sub(r"`([^`]+)`", lambda item: _skeleton(item[1]), re.sub(r"(?<![\w`])\d+\b", "0", words))
    return f"{code} {shape}", f"{heading}: {label[1]}" if label else heading


def _word_at(diagnostic: Diagnostic) -> str:
    """The word that the diagnostic points at, or "" in a log that lost its spacing."""
    source = _source(diagnostic)
    word = re.compile(r"\b\w+").match(source, (diagnostic.column or 1) - 1)
    return word[0] if word else ""


def _source(diagnostic: Diagnostic) -> str:
    source = re.search(rf"(?m)^ *{diagnostic.line} +\| ?(.*)", diagnostic.text)
    return source[1] if source else ""


def _standard_method(diagnostic: Diagnostic) -> str | None:
    """The method that a call resolved to in the standard library, as when a new one shadows a package's own."""
    text = diagnostic.text
    in_library = re.search(r"(?:method|function) defined here\n *--> \S*library[/\\]", text)
    if not in_library and diagnostic.code != "E0034":
        return None
    calls = list(re.finditer(r"(?:\.|::)(\w+)\s*\(", _source(diagnostic)))
    before = [call for call in calls if call.start() < (diagnostic.column or 0)]
    return (before or calls)[-1][1] if calls else None


def _skeleton(name: str) -> str:
    """`&Vec<Token>` and `&Vec<Row>` are both `&Vec<_>`."""
    if re.match(_STANDARD_PATH, name) and "<" not in name:
        return name
    if not re.search(r"\w", name):
        return "_"
    name = re.sub(r"\b\w++::|'\w+ ?", "", re.sub(_NUMBER_TYPE, "_", name))
    return re.sub(rf"\b(?!(?:{_STANDARD_NAMES})\b)\w+", "_", name)


def _changed_value(failure: Failure) -> tuple[str, str] | None:
    """Two long values that differ in a few words, as when the standard library prints something anew."""
    assertion = failure.assertion
    if not assertion or not assertion.left or not assertion.right:
        return None
    left, right = (set(re.findall(r"[^\W\d]\w+", value)) for value in (assertion.left, assertion.right))
    changed = sorted(left ^ right)
    if not changed or len(changed) > 4 or len(left & right) < 2:
        return None
    sides = (", ".join(sorted(one - other)) or "nothing" for one, other in ((left, right), (right, left)))
    return f"value {' '.join(changed)}", "An assertion finds {} in place of {}".format(*sides)
