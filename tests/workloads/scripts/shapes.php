<?php
// Known stacks. usage: shapes.php SECONDS SHAPE... Each shape runs for that much CPU time.

define('SECONDS', (float)$argv[1]);

function cpu_time() {
    $used = getrusage();
    return $used['ru_utime.tv_sec'] + $used['ru_utime.tv_usec'] / 1e6;
}

function leaf() {
    for ($end = cpu_time() + SECONDS; cpu_time() < $end;)
        for ($i = 0; $i < 20000; $i++);
}

function repeat($function) {
    for ($end = cpu_time() + SECONDS; cpu_time() < $end;)
        for ($i = 0; $i < 50; $i++)
            $function();
}

class Widget {
    function __construct() { leaf(); }
}

function method() { new Widget; }
function compare($first, $second) { leaf(); return 0; }
function through_c() { $pair = [2, 1]; usort($pair, 'compare'); }
function producer() { yield leaf(); }
function relay() { yield from producer(); }
function outer_relay() { yield from relay(); }
function generator() { foreach (outer_relay() as $value); }
function in_fiber() { leaf(); }
function fiber() { (new Fiber('in_fiber'))->start(); }
function recurse($depth) { $depth ? recurse($depth - 1) : leaf(); }
function recursion() { recurse(29); }
function größe_计算_𠀀() { leaf(); }
function unicode() { größe_计算_𠀀(); }

function heavy() {
    for ($i = 0; $i < 4000; $i++); // the heavy line
}

function light() {
    for ($i = 0; $i < 4000; $i++); // the light line
}

function three_to_one() { heavy(); light(); heavy(); heavy(); }
function split() { repeat('three_to_one'); }

// In a storm of calls, a function is only ever called by the one whose name lacks its last letter.
function aaa() { return 1; }
function aab() { yield 1; yield 2; }
function aba($value) { return $value; }
function abb() { throw new Exception; }
function baa() { return 1; }
function bab() { yield 1; }
function bba($value) { return $value; }
function aa() { aaa(); foreach (aab() as $value); }
function ab() { array_map('aba', [1, 2]); try { abb(); } catch (Exception) {} }
function ba() { baa(); iterator_to_array(bab()); }
function bb() { array_filter([1, 2], 'bba'); }
function a() { aa(); ab(); }
function b() { ba(); bb(); }
function calls() { a(); b(); }
function storm() { repeat('calls'); }

function nap() { usleep((int)(SECONDS * 1e6)); }
function pause() { echo "ready\n"; fgets(STDIN); }
function hang() { echo "ready\n"; nap(); }

function main($shapes) {
    foreach ($shapes as $shape)
        $shape();
}

main(array_slice($argv, 2));
