"""The local repositories in which Maven, Gradle and Debian keep POMs and jars."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nearfar.files.reading import read_start
from nearfar.places.packages.package import Survey, is_name, names_in, real, user_folder
from nearfar.text.decoding import decode

_DEBIAN = Path("/usr/share/maven-repo")
_REPOSITORY_OPTION = re.compile(r"-Dmaven\.repo\.local=(\S+)")


class Stores:
    """The repositories for one project. An artifact is `group:name`."""

    def __init__(self, project: Path, survey: Survey) -> None:
        # The settings hold passwords and are denied. Only this one folder's name is taken from them.
        settings = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", decode(read_start(Path.home() / ".m2/settings.xml")))
        options = " ".join(os.environ.get(each, "") for each in ("MAVEN_ARGS", "MAVEN_OPTS"))
        named = [*_REPOSITORY_OPTION.findall(options), *re.findall(r"<localRepository>\s*([^<]*?)\s*<", settings)]
        users = [
            real(project / os.path.expanduser(each.replace("${user.home}", "~")))
            for each in (*named, "~/.m2/repository")
        ]
        own = [real(project / each) for each in _REPOSITORY_OPTION.findall(survey.text(project / ".mvn/maven.config"))]
        self._maven, self._inputs = [*own, *users, _DEBIAN], survey.inputs
        self._gradle = user_folder("GRADLE_USER_HOME", "~/.gradle") / "caches/modules-2/files-2.1"
        self._users = [*(each for each in users if not each.is_relative_to(project)), self._gradle, Path("/usr/share")]

    def vouches_for(self, file: Path) -> bool:
        return any(map(file.is_relative_to, self._users))

    def versions(self, artifact: str) -> list[str]:
        """List the versions whose jar is on disk."""
        found = {version for folder in self._folders(artifact) for version in names_in(folder)}
        return sorted((each for each in found if self.jar(artifact, each)), key=version_order, reverse=True)

    def jar(self, artifact: str, version: str, classifier: str = "") -> Path | None:
        """Return the jar with the sources, or else that with the classes."""
        endings = ("-sources.jar", ".jar", *[f"-{classifier}.jar"] * bool(classifier))
        return next(filter(None, (self.file(artifact, version, ending) for ending in endings)), None)

    def file(self, artifact: str, version: str, ending: str) -> Path | None:
        name = f"{artifact.partition(':')[2]}-{version}{ending}"
        for folder in (
            each / version
            for each in self._folders(artifact)
            if is_name(name) and "/" not in name and version.strip(".")
        ):
            # Gradle has a folder for each file, named by its hash.
            inner = names_in(folder) if folder.is_relative_to(self._gradle) else [""]
            if found := next((folder / each / name for each in inner if os.path.isfile(folder / each / name)), None):
                self._inputs.note(folder)
                return real(found)
        return None

    def _folders(self, artifact: str) -> Iterator[Path]:
        group, _, name = artifact.partition(":")
        if name and is_name(artifact):
            yield from (repository.joinpath(*group.split("."), name) for repository in self._maven)
            yield self._gradle / group / name


def version_order(version: str) -> list[tuple[int, int, str]]:
    """Return a key that sorts versions: `1.0-rc1` is before `1.0`, and that before `1.0.1`."""
    parts = re.findall(r"\d{1,30}|[a-z]+", re.sub(r"[.-](?:final|release|ga)\Z", "", version.lower()))
    return [*((2, int(each), "") if each.isdecimal() else (0, 0, each) for each in parts), (1, 0, "")]
