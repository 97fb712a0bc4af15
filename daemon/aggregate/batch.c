#include "daemon/aggregate/batch.h"

void op_batch_destroy(struct op_batch *batch)
{
	if (!batch)
		return;
	op_each (image, &batch->images)
		op_live_image_release(*image);
	op_window_deinit(&batch->window);
	op_vector_deinit(&batch->images);
	free(batch);
}
