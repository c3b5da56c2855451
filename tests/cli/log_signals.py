"""A job that writes its pid to `job`, and each signal that it gets to `signals`, until SIGRTMAX."""

import os
import signal

with open("signals", "w", buffering=1) as log:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    with open("job", "w") as file:
        print(os.getpid(), file=file)
    while (number := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
        print(int(number), file=log)
