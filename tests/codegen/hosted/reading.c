/* Reads all of stdin, whatever it holds, then writes files and reads them back. It leaves kept.txt. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    char line[32], name[16], *end;
    int number, c, letters = 0;
    float weight;
    while (scanf("%d", &number) == 1)
        printf("number %d\n", number);
    while ((c = getchar()) != EOF)
        letters += isalpha(c) != 0;
    printf("%d letters, end %d\n", letters, feof(stdin) != 0);

    FILE *file = fopen("absent.txt", "r");
    printf("absent %d %d\n", file == NULL, errno == ENOENT);

    file = fopen("kept.txt", "w");
    for (int i = 1; i <= 3; i++)
        fprintf(file, "item%d, %d %.2f\n", i, i * -100, i / 4.0f);
    fclose(file);
    file = fopen("./kept.txt", "a");
    fputs("last line without an end", file);
    fclose(file);

    file = fopen("kept.txt", "r+");
    while (fscanf(file, " %15[^,\n], %d %f", name, &number, &weight) == 3)
        printf("%s %d %g at %ld\n", name, number, weight, ftell(file));
    rewind(file);
    ungetc(getc(file), file);
    getc(file);
    ungetc('X', file);
    fscanf(file, "%5s", name);
    puts(name);
    while (fgets(line, 12, file))
        printf("[%s]", line);
    fseek(file, -3, SEEK_END);
    fputs("END!", file);
    fseek(file, -10, SEEK_CUR);
    number = (int)fread(line, 4, 5, file);
    printf("\n%d %.8s %d\n", number, line, feof(file) != 0);
    fclose(file);

    int descriptor = open("scratch.bin", O_RDWR | O_CREAT | O_TRUNC, 0600);
    lseek(descriptor, 4, SEEK_SET);
    write(descriptor, "data", 4);
    lseek(descriptor, 2, SEEK_SET);
    number = (int)read(descriptor, line, sizeof line);
    printf("%d %d %.4s %d\n", number, line[0], line + 2, close(descriptor));
    printf("closed %d\n", (int)read(descriptor, line, 1));
    printf("renamed %d\n", rename("scratch.bin", "other.bin"));
    printf("removed %d\n", remove("other.bin"));
    printf("gone %d\n", fopen("scratch.bin", "r") == NULL);

    strcpy(line, "0x1f;-077;;12.5e1x");
    for (char *token = strtok(line, ";"); token; token = strtok(NULL, ";")) {
        weight = strtof(token, &end);
        printf("%ld %g '%s'\n", strtol(token, NULL, 0), weight, end);
    }
    return 0;
}
