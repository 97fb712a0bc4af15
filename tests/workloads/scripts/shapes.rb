# Known stacks. usage: shapes.rb SECONDS SHAPE... Each shape runs for that much CPU time.

SECONDS = Float(ARGV[0])

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def leaf
  stop = cpu_time + SECONDS
  while cpu_time < stop
    i = 0
    i += 1 while i < 5000
  end
end

def repeat
  stop = cpu_time + SECONDS
  while cpu_time < stop
    i = 0
    while (i += 1) <= 50
      yield
    end
  end
end

class Widget
  def initialize
    leaf
  end
end

def method_call = Widget.new
def through_c = [2, 1].sort { leaf; 0 }
def in_fiber = leaf
def fiber = Fiber.new { in_fiber }.resume
def in_thread = leaf
def thread = Thread.new { in_thread }.join
def recurse(depth) = depth.zero? ? leaf : recurse(depth - 1)
def recursion = recurse(29)

def größe_计算_𠀀_with_a_name_too_long_to_be_embedded
  leaf
end

def unicode = größe_计算_𠀀_with_a_name_too_long_to_be_embedded

def forked
  if (child = fork)
    Process.wait(child)
  else
    leaf
    exit!(0)
  end
end

def heavy(i = 0)
  i += 1 while i < 2000 # the heavy line
end

# Its line is found through the blocks of the index, which only longer methods have.
def light(i = 0)
  if i > 0
    p [i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7, i + 8, i + 9]
    p [i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7, i + 8, i + 9]
  end
  i += 1 while i < 2000 # the light line
end

def three_to_one
  heavy
  light
  heavy
  heavy
end

def split = repeat { three_to_one }

# In a storm of calls, a method is only ever called by the one whose name lacks its last letter.
def aaa = 1
def aab = 2
def aba(value) = value
def baa = 1
def bab = 2
def bba(value) = value
def aa = aaa + aab
def ab = [1, 2].map(&method(:aba))
def ba = baa + bab
def bb = [1, 2].sum(&method(:bba))
def a = [aa, ab]
def b = [ba, bb]
def calls = [a, b]
def storm = repeat { calls }

def make_and_run
  number = ($number = ($number || 100_000) + 1)
  eval("def f#{number}(i = 0) = (i += 1 while i < 5000); f#{number}; undef f#{number}",
       nil, "made#{number}.rb")
end

def churn = repeat { make_and_run }
def nap = sleep(SECONDS)

def pause
  puts 'ready'
  $stdout.flush
  $stdin.read
end

def hang
  puts 'ready'
  $stdout.flush
  nap
end

def main
  shapes = ARGV.drop(1)
  send(shapes.shift) until shapes.empty?
end

main
