/* The native method of scripts/Shapes.java. It declares what it needs of JNI, to need no header. */
enum { GET_STATIC_METHOD_ID = 113, CALL_STATIC_VOID_METHOD = 141 };

typedef void **const *environment;

static __attribute__((noinline)) void call_back(environment jni, void *class)
{
	void *(*find)(environment, void *, const char *, const char *) =
		(*jni)[GET_STATIC_METHOD_ID];
	void (*call)(environment, void *, void *, ...) = (*jni)[CALL_STATIC_VOID_METHOD];

	call(jni, class, find(jni, class, "fromC", "()V"));
	__asm__ volatile("");
}

void Java_Shapes_inC(environment jni, void *class);

void Java_Shapes_inC(environment jni, void *class)
{
	call_back(jni, class);
	__asm__ volatile("");
}
