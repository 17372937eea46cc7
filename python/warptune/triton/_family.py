"""`adopted.kernel`, and the tables and bundles of several instances."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, get_args

from .._core import Bundle, Table
from .._errors import OptionError
from .._kernel import Kernel
from .._options import Config, OnMiss, Path
from .._records import Binary, Misses, Progress, Result
from . import _tuning
from ._adoption import Adoption
from ._choices import LEFT_OUT, NUMBER
from ._instance import Instance
from ._internals import Declined


def table_of(instances: Iterable[Instance]) -> Table:
    return Table.join(each.kernel.table() for each in instances)


def _bundle_alike(instances: list[Instance], max_loss: float, archs: Sequence[str]) -> Bundle | None:
    """One function may have been adopted twice, or defined twice."""
    last = instances[-1]
    if last.is_bundled:
        return last.kernel.bundle()
    if len(instances) > 1:
        last.kernel.use(table_of(instances))
    untuned = [config for each in instances for config in each.untuned]
    if not untuned and not last.kernel.table().entries():
        return None
    archs = sorted({*archs, *(arch for each in instances for arch in each.declared_archs)})
    if untuned and not archs:
        archs = sorted({each.arch for each in instances})
    bundle = last.retrying(lambda: last.kernel.bundle(max_loss=max_loss, archs=archs, configs=untuned))
    if not last.choices.are_pruned or last.settings.on_miss == "nearest":
        return bundle
    # C++ cannot run the function that prunes, and another key's winner may be one that it would rule out.
    strict = Kernel.load(bundle)
    strict.on_miss("error")
    return strict.bundle()


def bundle_of(instances: Iterable[Instance], max_loss: float, archs: Sequence[str]) -> Bundle:
    alike: dict[str, list[Instance]] = {}
    for each in instances:
        alike.setdefault(repr((each.stack.name, sorted(each.defines.items()))), []).append(each)
    bundles = list(filter(None, (_bundle_alike(group, max_loss, archs) for group in alike.values())))
    if not bundles:
        raise OptionError("there is nothing to bundle; call, tune or declare a Triton kernel first")
    return Bundle.join(bundles)


def as_table(given: Table | Path) -> Table:
    return given if isinstance(given, Table) else Table.load(given)


def as_bundle(given: Bundle | Path) -> Bundle:
    return given if isinstance(given, Bundle) else Bundle.load(given)


class Family(Kernel):
    """A Triton kernel as a `Kernel`. Its calls take Triton's arguments, and the grid by name.

    Each set of constants and types has a `Kernel` of its own, and this stands for them all.
    """

    __module__ = "warptune.triton"

    def __init__(self, adoption: Adoption) -> None:
        self._adoption = adoption

    def _instances(self) -> list[Instance]:
        return list(self._adoption.instances.values())

    def _latest(self) -> Instance:
        if self._adoption.latest is None:
            raise OptionError(f"{self._adoption.name}: only a call tells its types; call or declare it first")
        return self._adoption.latest

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        """Only a launch can be left to Triton."""
        try:
            yield
        except Declined as cause:
            raise OptionError(f"{self._adoption.name} cannot be adopted, because {cause}") from None

    def _settle(self, must_tune: bool, grid: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        with self._refusing():
            instance, call = self._adoption.bind(grid, arguments, keywords)
            kept, _ = self._adoption.make_ready(instance, call, resets=False)
            return instance.retrying(lambda: _tuning.settle(instance, call, kept, False, must_tune))

    def __call__(self, /, *arguments: Any, grid: Any = None, **keywords: Any) -> Any:
        return self._adoption[grid](*arguments, **keywords)

    def tune(self, /, *arguments: Any, grid: Any = None, **keywords: Any) -> Result:
        return self._settle(True, grid, arguments, keywords)  # type: ignore[no-any-return]

    def prepare(self, /, *arguments: Any, grid: Any = None, **keywords: Any) -> Any:
        """Its `Plan` tells what a call would launch, but takes only the arguments that are no constants."""
        return self._settle(False, grid, arguments, keywords)

    def launch(self, config: Config, /, *arguments: Any, grid: Any = None, **keywords: Any) -> Any:
        own = {name: value for name, value in config.items() if name.isidentifier() and value != LEFT_OUT}
        own = {
            name: value for name, value in own.items() if name != NUMBER and not name.startswith("ASSUMED")
        }
        return self(*arguments, grid=grid, **own | keywords)

    def declare(self, arch: str, /, *arguments: Any, **keywords: Any) -> None:
        """Has bundles serve such a call on an architecture, with its first configuration. Needs no GPU."""
        with self._refusing():
            instance, call = self._adoption.bind(None, arguments, keywords)
            kept = instance.choices.kept_by(call)
            _tuning.run_hooks(instance, call, kept, False)
        config = instance.config_for(call, kept[0])
        self.compile(arch, config)
        instance.add_untuned(config)
        instance.declared_archs.add(arch)

    def table(self) -> Table:
        return table_of(self._instances())

    def bundle(self, *, max_loss: float = 0.0, archs: Sequence[str] = ()) -> Bundle:  # type: ignore[override]
        return bundle_of(self._instances(), max_loss, [archs] if isinstance(archs, str) else archs)

    def use(self, table: Table | Bundle | Path) -> None:
        """Takes a bundle too, whose binaries then serve in place of Triton's compiler."""
        settings = self._adoption.settings
        if isinstance(table, Bundle) or str(table).endswith(".wtb"):
            settings.bundle = as_bundle(table)  # type: ignore[arg-type]
            self._adoption.restart()
        else:
            self._change(table=Table.join([*filter(None, [settings.table]), as_table(table)]))

    def on_miss(self, policy: OnMiss) -> None:
        self._change(on_miss=checked_policy(policy))

    def on_progress(self, callback: Callable[[Progress], object]) -> None:
        self._change(on_progress=callback)

    def _change(self, **settings: Any) -> None:
        vars(self._adoption.settings).update(settings)
        for each in self._instances():
            each.apply_settings()

    def misses(self) -> Misses:
        each = [instance.kernel.misses() for instance in self._instances()]
        keys = sorted((key for own in each for key in own.keys), key=lambda key: -key.calls)
        return Misses(sum(own.calls for own in each), keys)

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise OptionError(
            f"{self._adoption.name}: a Triton kernel has no variables, and torch.compile takes it as it is"
        )

    set = get = torch_op = _refuse

    # The rest concern the constants and types of the latest call.

    def compile(self, arch: str, config: Config | None = None) -> list[Binary]:
        instance = self._latest()
        return instance.retrying(lambda: instance.kernel.compile(arch, config))

    def signature(self, device: object = None) -> Any:
        return self._latest().kernel.signature(device)

    def tune_range(self, *arguments: Any, **keywords: Any) -> Any:
        instance = self._latest()
        if instance.choices.are_pruned or instance.stack.has_hooks:
            raise OptionError(
                f"{self._adoption.name}: pruning and hooks need a call's tensors, and a range has none"
            )
        return instance.retrying(lambda: instance.kernel.tune_range(*arguments, **keywords))


def checked_policy(policy: OnMiss) -> OnMiss:
    if policy not in get_args(OnMiss):
        *most, last = map(repr, get_args(OnMiss))
        raise OptionError(f"on_miss takes {', '.join(most)} or {last}, but was given {policy!r}")
    return policy
