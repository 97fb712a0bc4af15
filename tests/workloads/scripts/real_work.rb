# usage: real_work.rb SECONDS
# Turns Markdown into HTML with RDoc again and again, and prints the time at which each round ends.

require 'rdoc'

TEXT = "# A title\n\nSome *text* with `code` and a [link](other.md).\n\n- one\n- two\n".freeze

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

$stdout.sync = true
options = RDoc::Options.new
stop = now + Float(ARGV[0])
while now < stop
  RDoc::Markdown.parse(TEXT).accept(RDoc::Markup::ToHtml.new(options))
  puts now
end
