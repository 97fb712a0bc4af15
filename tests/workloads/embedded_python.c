/* A program that has Python in it, as a library or linked in. It takes python's own arguments. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	return Py_BytesMain(argc, argv);
}
