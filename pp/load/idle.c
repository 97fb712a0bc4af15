#include "pp/load/idle.h"

#include <fnmatch.h>

#include "pp/model/build.h"
#include "pp/names/kinds.h"

/* The functions in which the idle task waits, and the loop around them, on all architectures. */
static const char *const idle_functions[] = {
	"do_idle",
	"cpu_idle",
	"cpu_idle_loop",
	"cpu_idle_poll",
	"cpu_startup_entry",
	"default_idle",
	"default_idle_call",
	"arch_cpu_idle*",
	"cpuidle_*",
	"call_cpuidle*",
	"poll_idle",
	"menu_select",
	"menu_reflect",
	"teo_select",
	"teo_reflect",
	"haltpoll_*",
	"tick_nohz_idle_*",
	"rcu_idle_enter",
	"rcu_idle_exit",
	"ct_idle_enter",
	"ct_idle_exit",
	/* x86 */
	"*safe_halt",
	"native_halt",
	"tdx_halt",
	"mwait_idle*",
	"intel_idle*",
	"amd_e400_idle",
	"default_enter_idle",
	"acpi_idle_*",
	"acpi_processor_ffh_cstate_enter",
	"io_idle",
	"xen_hypercall_sched_op",
	/* Arm and RISC-V */
	"cpu_do_idle",
	"__cpu_do_idle*",
	"cpu_*_do_idle",
	"arm_cpuidle_*",
	"arm_enter_idle_state",
	"psci_enter_idle_state",
	"*psci_enter_domain_idle_state",
	"psci_cpu_suspend_enter",
	"sbi_cpuidle_enter_state",
	/* POWER and s390 */
	"snooze_loop",
	"*_cede_loop",
	"check_and_cede_processor",
	"pseries_lpar_idle",
	"ppc64_runlatch_off",
	"enabled_wait",
	"psw_idle*",
};

static bool is_idle_function(const char *name)
{
	/* The compiler's clones end in ".isra.0" and the like. */
	auto_free char *plain = op_strndup(name, strcspn(name, "."));

	for (size_t i = 0; i < OP_COUNT_OF(idle_functions); i++) {
		if (fnmatch(idle_functions[i], plain, 0) == 0)
			return true;
	}
	return false;
}

bool op_sample_is_idle(struct op_profile *profile, const struct op_profile_sample *sample)
{
	const struct op_profile_image *image = op_sample_image(profile, sample);

	if (!(op_sample_origin(profile, sample)->key.flags & OP_CONTEXT_IDLE_TASK) ||
	    !op_image_is_kernel_code(image->image.kind))
		return false;
	if (image->lacks_all_names && op_naming_kind_of(image)->holds_idle_loop) {
		op_profile_warn(
			profile,
			"without the kernel's names, interrupts on idle CPUs count as idle, "
			"and so does the kernel's work for tasks outside the recorder's pid "
			"namespace");
		return true;
	}
	return is_idle_function(op_sample_symbol(profile, sample)->raw_name);
}

void op_remove_idle_samples(struct op_profile *profile)
{
	size_t kept = 0;

	op_each (sample, &profile->samples) {
		uint32_t event = op_sample_origin(profile, sample)->key.event;

		if (op_sample_is_idle(profile, sample))
			op_amount_add(&profile->events.items[event].idle, sample->amount);
		else
			profile->samples.items[kept++] = *sample;
	}
	profile->samples.count = kept;
}
