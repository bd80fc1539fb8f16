"""What an arm was given."""

from dataclasses import dataclass, field


@dataclass(frozen=True, order=True)
class Agent:
    """One drug in a regimen. `key` is the same for every spelling of `drug`. A dose of 0 means that none is known."""

    key: str
    dose: float = 0.0
    unit: str = ""
    schedule: str = ""
    drug: str = field(default="", compare=False)

    def __str__(self) -> str:
        return " ".join(filter(None, [self.drug, f"{self.dose:g}" * bool(self.dose), self.unit, self.schedule]))


Regimen = tuple[Agent, ...]  # Controls have an empty one.


def describe(regimen: Regimen) -> str:
    return " + ".join(map(str, regimen))
