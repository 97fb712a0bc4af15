/* A library for shapes.c to load. */
void call_back(void (*function)(void))
{
	function();
	__asm__ volatile("");
}
