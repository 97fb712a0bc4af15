/* Works out which runs a query reads, and for how long each was sampling. */
#ifndef PP_SOURCE_SEGMENTS_READ_RUNS_H
#define PP_SOURCE_SEGMENTS_READ_RUNS_H

#include "pp/source/segments/open_session.h"

/*
 * Returns the run's index in the provenance, and adds it if it is new. recording is the index of
 * its session.
 */
uint32_t op_intern_run(struct op_provenance *provenance, uint32_t recording, uint32_t number);

size_t op_count_selected_events(const struct op_run *run, const struct op_spec *spec);
void op_read_run_add_window(struct op_read_run *run, const struct op_window_info *window);

/* Call this after the session's last window. */
void op_finish_runs(struct op_provenance *provenance, uint32_t recording,
		    const struct op_open_session *session, const struct op_spec *spec);

/* Call this with each window of a segment, in order. */
void op_note_mark(struct op_provenance *provenance, const struct op_window_info *window,
		  bool is_selected);

#endif
