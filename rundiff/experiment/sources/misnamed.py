"""A pair whose logs are misnamed must show as missing, not vanish."""

from itertools import accumulate

from rundiff.experiment.sources.layouts import Place, clean

_MAX_DEPTH = 8
_MAX_NAME = 400


class Misnamed:
    """Finds the folders that lie beside a pair's and have files, but no log."""

    def __init__(self) -> None:
        self._with_files: set[str] = set()
        self._with_logs: set[str] = set()
        self._holding_pairs: set[str] = set()

    def see(self, path: str, place: Place | None) -> None:
        if place and place.package:  # a runner names its logs itself
            return
        parts = clean(path[:_MAX_NAME]).split("/")
        folders = list(accumulate(parts[:-1][:_MAX_DEPTH], "{}/{}".format))
        if place and folders:
            self._with_logs.update(folders)
            self._holding_pairs.add(_parent(folders[-1]))
        elif not any(part.startswith(".") for part in parts):
            self._with_files.update(folders)

    def folders(self) -> list[str]:
        return sorted(name for name in self._with_files - self._with_logs if _parent(name) in self._holding_pairs)


def _parent(folder: str) -> str:
    return folder.rpartition("/")[0]
