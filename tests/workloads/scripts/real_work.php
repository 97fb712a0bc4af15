<?php
// usage: real_work.php SECONDS
// Parses and prints PHP with PHP-Parser again and again, and prints the time at which each round ends.

require 'PhpParser/autoload.php';

$parser = (new PhpParser\ParserFactory)->create(PhpParser\ParserFactory::PREFER_PHP7);
$printer = new PhpParser\PrettyPrinter\Standard;
$source = file_get_contents(__DIR__ . '/shapes.php');
for ($end = hrtime(true) + $argv[1] * 1e9; hrtime(true) < $end;) {
    $traverser = new PhpParser\NodeTraverser;
    $traverser->addVisitor(new PhpParser\NodeVisitor\NameResolver);
    $printer->prettyPrintFile($traverser->traverse($parser->parse($source)));
    printf("%.6f\n", hrtime(true) / 1e9);
}
