# SPDX-License-Identifier: MIT
"""Compares the logs of the workload's servers with those of its clients."""

import collections
import errno

Got = collections.namedtuple("Got", "time number lost age true_age")
Call = collections.namedtuple("Call", "number start end error")

# With one of these, the exporter says that its own call was never delivered.
NEVER_DELIVERED = (errno.ENOENT, errno.ENODEV, errno.ETIME)


def require(truth, complaint):
    if not truth:
        raise AssertionError(complaint)


class Log:
    """Each entry is a time, an event and numbers. The workload's sources list the events."""

    def __init__(self, path, label):
        self.path, self.label = path, label
        self.parsed, self.offset = [], 0

    def entries(self):
        with open(self.path) as file:
            file.seek(self.offset)
            text = file.read()
        text = text[:text.rfind("\n") + 1]
        self.offset += len(text)
        for line in text.splitlines():
            time, event, *rest = line.split()
            require(event != "damaged", f"{self.label}, at {time}: a payload is damaged")
            self.parsed.append((float(time), event, [float(word) if "." in word else int(word)
                                                     for word in rest]))
        return self.parsed

    def of(self, wanted):
        return [(time, *numbers) for time, event, numbers in self.entries() if event == wanted]

    def got(self):
        return [Got(*entry) for entry in self.of("got")]

    def newest(self):
        """The last number that a source has made, or a reader has got; or 0."""
        entries = reversed(self.entries())
        return next((numbers[0] for _, event, numbers in entries if event in ("made", "got")), 0)


def check_stream(source, reader):
    """Each record came once and in order, or was counted as lost just where it is missing.

    The reader must have ended. Returns how many records it received and lost."""
    last = received = lost = lost_since_last = 0
    for time, event, numbers in reader.entries():
        where = f"{reader.label}, at {time:.3f}"
        if event in ("down", "end"):
            lost_since_last += numbers[0] - lost
            lost = numbers[0]
        elif event == "got":
            number, reported = numbers[0], lost_since_last + numbers[1]
            require(number > last, f"{where}: record {number} is repeated or late, after {last}")
            require(number - last - 1 == reported,
                    f"{where}: record {number} follows {last}, but {reported} were counted as lost")
            last, received, lost, lost_since_last = number, received + 1, lost + numbers[1], 0
    require(reader.of("end"), f"{reader.label} has not ended")
    require(received + lost == source.newest(),
            f"{reader.label}: {received} received + {lost} lost, but {source.newest()} produced; "
            f"the last to arrive was {last}")
    return received, lost


def check_status(source, reader):
    """The values never went backwards, and the last is the newest. Returns how many came."""
    last = 0
    for got in reader.got():
        require(got.number >= last,
                f"{reader.label}, at {got.time:.3f}: value {got.number} came after {last}")
        last = got.number
    require(last == source.newest(), f"{reader.label}: ends at {last}, not {source.newest()}")
    return len(reader.got())


def check_ages(reader, fresher, older, start=0, end=float("inf")):
    """Of what was read in this period, nothing looked fresher or older by more seconds than so."""
    for got in reader.got():
        if start <= got.time <= end and not -fresher <= got.age - got.true_age <= older:
            require(False, f"{reader.label}, at {got.time:.3f}: {got.number} is "
                           f"{got.true_age:.3f} s old, but shows {got.age:.3f} s")


def check_calls(server, caller):
    """No call ran twice, each that succeeded ran, and none that was never delivered did.

    The caller must have had all its results. Returns its calls."""
    runs = collections.Counter(number for _, number in server.of("ran"))
    starts = {number: time for time, number in caller.of("made")}
    calls = []
    for time, number, error, is_delivered in caller.of("result"):
        where = f"{caller.label}, at {time:.3f}: call {number}"
        require(runs[number] <= 1, f"{where} ran {runs[number]} times")
        require(error or runs[number], f"{where} succeeded, but never ran")
        require(not runs[number] or (is_delivered and error not in NEVER_DELIVERED),
                f"{where} failed with errno {error} as never delivered, but ran")
        calls.append(Call(number, starts[number], time, error))
    require(len(calls) == len(starts), f"{caller.label}: some calls have no result")
    return calls


def check_no_failures(caller, calls):
    failed = [call for call in calls if call.error]
    require(calls, f"{caller.label}: made no calls")
    require(not failed, f"{caller.label}: {len(failed)} of {len(calls)} calls failed: {failed[:3]}")


def check_stayed(reader, start=0, end=float("inf")):
    """The device did not disappear in this period."""
    times = [time for time, _ in reader.of("down") if start <= time <= end]
    require(not times, f"{reader.label}: the device disappeared at {times}")
