#include "daemon/machine/tasks/jit_advice.h"

#include "libutil/path.h"

#define NO_MAP "it is code made at run time, with no perf map; "

static const struct {
	const char *files[3]; /* how their names start */
	const char *advice;
} runtimes[] = {
	{ { "libjvm.so" },
	  NO_MAP
	  "start java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
	  "-XX:+DumpPerfMapAtExit, or run \"jcmd PID Compiler.perfmap\" before the recording "
	  "ends; a later map is not used, since other code may have those addresses by then" },
	{ { "node", "libnode.so" },
	  NO_MAP "start node with --perf-basic-prof --interpreted-frames-native-stack" },
	{ { "deno" }, NO_MAP "start deno with --v8-flags=--perf-basic-prof" },
	{ { "chrom", "electron" },
	  NO_MAP "start it with --no-sandbox --js-flags=--perf-basic-prof" },
	{ { "libcoreclr.so" }, NO_MAP "set DOTNET_PerfMapEnabled=1" },
	{ { "mono" }, NO_MAP "start mono with --jitmap" },
	{ { "beam." }, NO_MAP "start erl with +JPperf true" },
	{ { "ruby", "libruby" }, NO_MAP "start ruby with --yjit-perf" },
	{ { "libjulia" }, NO_MAP "set ENABLE_JITPROFILING=1" },
	{ { "wasmtime", "libwasmtime" }, NO_MAP "start wasmtime with --profile=perfmap" },
	{ { "luajit", "libluajit" }, NO_MAP "build LuaJIT with -DLUAJIT_USE_PERFTOOLS" },
	{ { "php", "libphp" }, NO_MAP "set opcache.jit_debug=16" },
	{ { "postgres" }, NO_MAP "set jit_profiling_support=on" },
	{ { "qemu-" }, NO_MAP "start QEMU with -perfmap" },
};

const char *op_jit_advice(const struct op_address_space *space)
{
	for (size_t row = 0; space && row < OP_COUNT_OF(runtimes); row++) {
		for (const char *const *file = runtimes[row].files; *file; file++) {
			op_each (mapping, space) {
				if (mapping->image &&
				    op_after_prefix(op_base_name(mapping->image->path), *file))
					return runtimes[row].advice;
			}
		}
	}
	return NO_MAP "have its runtime write /tmp/perf-PID.map or a jitdump, or use libopagent";
}
