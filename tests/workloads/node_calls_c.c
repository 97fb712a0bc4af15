/* The add-on of scripts/shapes.js. It declares what it needs of Node-API, to need no header. */
#include <stddef.h>

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self,
		     void **data);
int napi_call_function(void *env, void *self, void *function, size_t count, void **arguments,
		       void **result);
int napi_create_function(void *env, const char *name, size_t length, void *(*call)(void *, void *),
			 void *data, void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
void *napi_register_module_v1(void *env, void *exports);

static void *call_back(void *env, void *info)
{
	size_t count = 1;
	void *function;
	void *self;
	void *result = NULL;

	napi_get_cb_info(env, info, &count, &function, &self, NULL);
	napi_call_function(env, self, function, 0, NULL, &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *function;

	napi_create_function(env, NULL, 0, call_back, NULL, &function);
	napi_set_named_property(env, exports, "inC", function);
	return exports;
}
