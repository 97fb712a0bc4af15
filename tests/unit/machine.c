#include "tests/unit/machine.h"

void fake_pmu(const char *name, int type, const char *const files[])
{
	auto_free char *type_path = op_format("sys/bus/event_source/devices/%s/type", name);
	auto_free char *type_text = op_format("%d\n", type);

	write_text(type_path, type_text);
	for (; *files; files += 2) {
		auto_free char *path =
			op_format("sys/bus/event_source/devices/%s/%s", name, files[0]);

		write_text(path, files[1]);
	}
}

static void add_cpus(int first, int last, const char *fields)
{
	auto_free char *online = op_format("0-%d\n", last);
	auto_buffer struct op_buffer text = { 0 };

	if (first)
		assert_return_code(op_read_file(AT_FDCWD, "proc/cpuinfo", SIZE_MAX, &text), errno);
	for (int cpu = first; cpu <= last; cpu++)
		op_buffer_printf(&text, "processor\t: %d\n%s\n", cpu, fields);
	write_text("proc/cpuinfo", op_buffer_text(&text));
	write_text("sys/devices/system/cpu/online", online);
}

void fake_x86_cpus(int last, const char *vendor, int family, int model)
{
	auto_free char *fields = op_format("vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: "
					   "%d\nmodel name\t: A CPU\nstepping\t: 9\n",
					   vendor, family, model);

	add_cpus(0, last, fields);
}

void fake_arm_cpus(int first, int last, int implementer, int architecture, int part)
{
	auto_free char *fields =
		op_format("BogoMIPS\t: 38.40\nCPU implementer\t: 0x%02x\nCPU architecture: %d\n"
			  "CPU variant\t: 0x0\nCPU part\t: 0x%03x\nCPU revision\t: 4\n",
			  implementer, architecture, part);

	add_cpus(first, last, fields);
}

void load_machine(struct op_catalogue *catalogue)
{
	struct op_error err;

	op_catalogue_deinit(catalogue);
	assert_ok(op_catalogue_load(catalogue, ".", &err));
}

void load_type(struct op_catalogue *catalogue, const char *cpu_type)
{
	struct op_error err;

	op_catalogue_deinit(catalogue);
	assert_ok(op_catalogue_load_type(catalogue, cpu_type, &err));
}

struct op_event parse_event(struct op_catalogue *catalogue, const char *spec)
{
	struct op_event event;
	struct op_error err;

	assert_ok(op_event_parse(catalogue, spec, OP_DEFAULT_FREQUENCY, &event, &err));
	return event;
}

void assert_refused(struct op_catalogue *catalogue, const char *spec, const char *message)
{
	auto_event struct op_event event = { 0 };
	struct op_error err;

	assert_fails(op_event_parse(catalogue, spec, OP_DEFAULT_FREQUENCY, &event, &err), message);
}
