"""The libraries of each `pom.xml` in a project."""

import os
import re
from collections.abc import Iterator

from nearfar.places.packages.jvm.poms import Poms
from nearfar.places.packages.jvm.resolution import nearest, packages_of
from nearfar.places.packages.jvm.stores import Stores
from nearfar.places.packages.package import Package, Survey


def maven_packages(survey: Survey) -> Iterator[Package]:
    if not (
        files := [each / "pom.xml" for each in survey.projects if os.path.exists(survey.inputs.note(each / "pom.xml"))]
    ):
        return
    top = min(files, key=lambda file: len(file.parts)).parent
    stores, options = Stores(top, survey), survey.text(top / ".mvn/maven.config")
    given = {name: value or "true" for name, value in re.findall(r"(?:-D ?|--define[ =])([\w.-]+)(?:=(\S+))?", options)}
    profiles = re.findall(r"[^,]+", ",".join(re.findall(r"(?:-P|--activate-profiles)[\s=]*(\S+)", options)))
    # One module can import another as its BOM, so all must be known before any is read for good.
    first_look, poms = (Poms(stores, survey, given, profiles) for _ in range(2))
    poms.members = {pom.artifact: file for file in files if (pom := first_look.at(file, given))}
    for file in files:
        if not (pom := poms.at(file, given)):
            survey.hints.append(f"{survey.name_of(file)} is not a valid POM.")
            continue
        libraries = nearest(pom.dependencies, pom.managed, poms)
        if not pom.is_whole:
            survey.hints.append(
                f"A parent or BOM of {survey.name_of(file)} is not on disk, so some versions are unknown."
            )
            # What is missing could manage the version of any library that the project does not name itself.
            told = {*pom.managed, *(each.artifact for each in pom.dependencies)}
            libraries = {artifact: each if artifact in told else each.untold() for artifact, each in libraries.items()}
        others = {artifact: each for artifact, each in libraries.items() if artifact not in poms.members}
        yield from packages_of(others, pom.dependencies, stores, file)
