"""Runs calls on the old and the new code, varies them, and reports each pair of outcomes."""

import collections
import itertools
import json
import math
import random

from .calls import Call, Record
from .guard import clock, effects
from .replay import replay
from .shape import call_text
from .variations import vary_arguments

# For each function, this many calls that differ are varied, and as many that do not.
SEEDS_VARIED = 5
VARIATIONS_PER_SEED = 150
MAX_VARIATIONS = 2500
# A function that runs out of time this often is left alone.
MAX_TIMEOUTS = 2

Compared = collections.namedtuple("Compared", "call finding differs")


class Comparison:
    def __init__(self, before, after, request, report):
        self.before, self.after, self.request, self.report = before, after, request, report
        self.seen = set()
        self.timeouts = collections.Counter()
        self.numbers = itertools.count()
        self.started = clock()

    def has_used(self, share):
        return clock() - self.started > share * self.request["milliseconds"]

    def run(self, seeds, guesses):
        compared = self.compare_all(seeds, 0.5)
        compared += self.compare_all(guesses([one.call for one in compared]), 0.65)

        # The seeds take turns, so that each is varied a little before any is varied a lot.
        queues = [
            [(call, seed.finding["seed"]) for call in self.variations(seed.call)[:VARIATIONS_PER_SEED]]
            for seed in worth_varying(compared)
        ]
        for seed in worth_varying(compared):
            if seed.call.origin == "test" and len(seed.call.steps) == 1 and not self.has_used(0.75):
                others = [call for queue in queues for call, _ in queue if not call.edge and len(call.steps) == 1]
                self.find_leak(seed, [call for call in others if call.steps[0].name == seed.finding["name"]][:4])
        turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues)))
        smallest = {}
        for call, seed in itertools.islice(turns, MAX_VARIATIONS):
            if self.has_used(1):
                break
            result = self.compare(call, seed)
            if result and result.differs:
                best = smallest.get(kind_of(result), result)
                smallest[kind_of(result)] = min(best, result, key=lambda one: size(one.call))
        for result in smallest.values():
            if not self.has_used(1.2):
                self.shrink(result)

    def compare_all(self, calls, share):
        timely = itertools.takewhile(lambda _: not self.has_used(share), calls)
        return list(filter(None, (self.compare(call, next(self.numbers)) for call in timely)))

    def find_leak(self, seed, others):
        """Whether, in the new code only, one of `others` changes what the seed gives next."""
        first = self.both(seed.call)
        for other in others:
            self.both(other)
            before, after = self.both(seed.call)
            if isinstance(before, str) or isinstance(after, str) or before != first[0]:
                return None
            if after != first[1]:
                # Still earlier calls have left their mark too.
                text = ["…; "] + call_text(other) + ["; "] + seed.finding["call"]
                return self.report(**dict(seed.finding, call=text, origin="variation", before=before, after=after, leaks=True))

    def shrink(self, start, rounds=4):
        """Looks for smaller arguments that show the same kind of difference."""
        limit = size(start.call)
        smaller = [call for call in self.variations(start.call) if call.edge == start.call.edge and size(call) < limit]
        for call in sorted(smaller, key=size)[:20]:
            result = self.compare(call, start.finding["seed"])
            if result and result.differs and kind_of(result) == kind_of(start):
                return self.shrink(result, rounds - 1) if rounds > 1 else None

    def variations(self, call):
        calls = [
            Call(call.steps, "variation", call.edge or edge, {**call.varied, step: arguments})
            for step in call.steps[-4:]
            for arguments, edge in vary_arguments(call.arguments(step), self.request["constants"])
            if not (edge and call.edge)
        ]
        # A fixed shuffle, so that a cut in the list falls evenly on all the arguments.
        random.Random(0).shuffle(calls)
        return calls

    def compare(self, call, seed):
        name = call.steps[-1].name
        if self.timeouts[name, call.edge] >= MAX_TIMEOUTS or not self.is_new(call):
            return None
        outcomes = before, after = self.both(call)
        reached = sorted(effects.reached)
        differs = before != after
        reason = next((reason for reason in ("io", "unsteady", "slow") if reason in outcomes), None)
        if not reason and (isinstance(after, str) or before == "broken" or not (differs or reached)):
            return None
        if not reason and differs and self.both(call) != outcomes:
            reason = "unsteady"
        if reason:
            self.timeouts[name, call.edge] += reason == "slow"
            return self.report(type="skipped", reason=reason, reached=reached)
        if call.origin != "variation":
            call = self.without_needless_steps(call, outcomes)
        values = [value for step in call.steps for value in [*call.arguments(step)[0], *call.arguments(step)[1].values()]]
        finding = dict(type="call", name=name, call=call_text(call), origin=call.origin, seed=seed, edge=call.edge)
        finding.update(inputs=[leaf for value in values for leaf in leaves(value)][:200], reached=reached, after=after)
        self.report(**finding, before=None if before == "absent" else before)
        return Compared(call, finding, differs)

    def is_new(self, call):
        text = json.dumps([call.edge, call.steps[0].owner, call_text(call)], default=lambda _: "", ensure_ascii=False)
        # Two lambdas are written alike.
        is_new = "…" in text or text not in self.seen
        self.seen.add(text)
        return is_new

    def both(self, call):
        return replay(call, self.before), replay(call, self.after)

    def without_needless_steps(self, call, outcomes):
        """Drops the earlier calls that make no difference to the outcomes: all at once if it can, or else one by one."""
        earlier = call.steps[:-1]
        for dropped in [earlier] + [[step] for step in reversed(earlier)]:
            kept = [step for step in call.steps if step not in dropped]
            for step in kept:
                kept.extend(maker for maker in step.dependencies() if maker not in kept)
            fewer = Call([step for step in call.steps if step in kept], call.origin, call.edge)
            if len(fewer.steps) < len(call.steps) and self.both(fewer) == outcomes:
                call = fewer
        return call


def worth_varying(compared):
    """The smallest few calls of each function. Guesses are varied only where there is nothing better."""
    counts = collections.Counter()
    for one in sorted(compared, key=lambda one: (one.call.origin == "guess", not one.differs, size(one.call))):
        key = one.finding["name"], one.differs, tuple(one.finding["reached"]), "threw" in one.finding["after"]
        counts[key] += 1
        if counts[key] <= (2 if one.call.origin == "guess" else SEEDS_VARIED):
            yield one


def kind_of(compared):
    finding = compared.finding
    return finding["name"], finding["edge"], finding["after"].get("threw"), "mutated" in finding["after"]


def size(call):
    return len(json.dumps(call_text(call)))


def leaves(value):
    kind = type(value)
    if kind is str:
        return [value[:500]]
    if kind in (int, float) and abs(value) < math.inf:
        return [value]
    if kind is Record:
        return leaves(vars(value))
    if kind in (list, tuple, set, dict) and value:
        return [leaf for item in (value.values() if kind is dict else value) for leaf in leaves(item)]
    return [None] if value is None or kind in (list, tuple, set, dict) else []
