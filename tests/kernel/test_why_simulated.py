"""`why` agrees with a simulator that knows the true cause of every wait."""
import random
from collections import Counter

from kernel_traces import AnalysisTest
from schedule_simulator import Simulator, cut

SPANS = ("--from", "start", "--to", "done", "--key", "id")


def as_rows(path):
    return [(begin, end - begin, tid, state) for begin, end, tid, state in path]


class Simulated(AnalysisTest):
    def why(self, table, columns, *options, **range_):
        return self.table("why", table, columns, *options, traces=self.traces, **range_)

    def steps(self, *options, **range_):
        return self.why("intervals", "begin duration_ns tid state", *options, **range_)

    def test_every_step_is_the_true_one(self):
        seen = Counter()
        for seed in range(12):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                world = Simulator(rng, 900)
                self.traces = [kernel.write(self.scratch / f"{seed}-{index}")
                               for index, kernel in enumerate(world.kernels)]
                self.check_spans(world, rng)
                self.check_threads(world, rng)
                hosts = {thread.tid: thread.host for thread in world.threads}
                for span in world.spans:
                    seen.update(state for *_, state in span)
                    seen["other host"] += len({hosts[tid] for _, _, tid, _ in span}) - 1
        for kind in ("running", "runnable", "timer", "disk", "network", "interrupt", "other host"):
            self.assertGreater(seen[kind], 20, kind)

    def check_spans(self, world, rng):
        self.assertEqual(self.steps(*SPANS), as_rows(sum(world.spans, [])))
        totals = Counter()
        for span in sorted(world.spans, key=lambda span: span[0][0] - span[-1][1])[:3]:
            for begin, end, tid, state in span:
                totals[tid, state] += end - begin
        self.assertCountEqual(self.why("causes", "tid state total_ns", *SPANS, "--slowest", 3),
                              [(*key, time) for key, time in totals.items()])
        begin, end = sorted(rng.sample(range(world.now), 2))
        inside = [span for span in world.spans if begin <= span[-1][1] <= end]
        self.assertEqual(self.steps(*SPANS, begin=begin, end=end), as_rows(sum(inside, [])))

    def check_threads(self, world, rng):
        ran = [thread for thread in world.threads if thread.birth and thread.last_switch]
        for thread in rng.sample(ran, min(4, len(ran))):
            life = cut(thread.path, thread.birth, thread.last_switch)
            self.assertEqual(self.steps("--tid", thread.tid), as_rows(life))
            begin, end = sorted(rng.sample(range(thread.birth - 1, thread.last_switch + 1), 2))
            self.assertEqual(self.steps("--tid", thread.tid, begin=begin, end=end),
                             as_rows(cut(life, begin, end)))
