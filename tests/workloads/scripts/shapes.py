"""Known stacks. usage: shapes.py SECONDS SHAPE... Each shape runs for that much CPU time."""

import ctypes
import os
import sys
import threading
import time

SECONDS = float(sys.argv[1])


def leaf():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def repeat(function):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for _ in range(50):
            function()


class Outer:
    class Inner:
        def __init__(self):
            def nested():
                leaf()
            nested()


def method():
    Outer.Inner()


def producer():
    yield leaf()


def relay():
    yield from producer()


def generator():
    for _ in relay():
        pass


async def awaited():
    leaf()


async def task():
    await awaited()


def coroutine():
    import asyncio  # which takes long in an emulator
    asyncio.run(task())


def in_thread():
    leaf()


def thread():
    worker = threading.Thread(target=in_thread)
    worker.start()
    worker.join()


def compare(_first, _second):
    leaf()
    return 0


def through_c():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def recurse(depth):
    return recurse(depth - 1) if depth else leaf()


def recursion():
    recurse(29)


def größe_计算_𠀀():
    leaf()


def unicode():
    größe_计算_𠀀()


def forked():
    if os.fork() == 0:
        leaf()
        os._exit(0)
    os.wait()


def heavy():
    for _ in range(1000): pass  # noqa: E701  the heavy line


def light():
    for _ in range(1000): pass  # noqa: E701  the light line


def three_to_one():
    heavy()
    light()
    heavy()
    heavy()


def split():
    repeat(three_to_one)


# In a storm of calls, a function is only ever called by the one whose name lacks its last letter.
def aaa():
    return 1


def aab():
    yield 1
    yield 2


def aba(_value):
    return 1


def abb():
    raise ValueError


def aa():
    aaa()
    for _ in aab():
        pass


def ab():
    sorted((1, 2), key=aba)
    try:
        abb()
    except ValueError:
        pass


def baa():
    return 1


def bab():
    yield 1


def bba(_value):
    return 1


def ba():
    baa()
    sum(bab())


def bb():
    max((1, 2), key=bba)


def a():
    aa()
    ab()


def b():
    ba()
    bb()


def calls():
    a()
    b()


def storm():
    repeat(calls)


def make_and_run(numbers=iter(range(10 ** 9))):
    """The memory of each function is freed at once, and used for the next."""
    number = 100000 + next(numbers) % 900000
    source = f"def f{number}():\n for _ in range(3000): pass\nf{number}()"
    names = {}
    exec(compile(source, f"made{number}.py", "exec"), names)
    names.clear()


def churn():
    repeat(make_and_run)


def nap():
    time.sleep(SECONDS)


def wait_for_lock(lock):
    with lock:
        pass


def contend():
    leaf()


def waits():
    """Two threads take turns with the GIL, one waits for an ordinary lock, and one sleeps."""
    lock = threading.Lock()
    busy = [threading.Thread(target=target) for target in (contend, contend, nap)]
    blocked = threading.Thread(target=wait_for_lock, args=[lock])
    with lock:
        for worker in [blocked, *busy]:
            worker.start()
        for worker in busy:
            worker.join()
    blocked.join()


def circle():
    """Makes its own frame its caller for a while. The offsets are those of 3.11."""
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + 24).value
    previous = ctypes.c_void_p.from_address(frame + 48)
    caller, previous.value = previous.value, frame
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        pass
    previous.value = caller


def pause():
    print("ready", flush=True)
    sys.stdin.read()


def hang():
    print("ready", flush=True)
    nap()


def main():
    for shape in sys.argv[2:]:
        globals()[shape]()


main()
