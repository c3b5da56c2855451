#include <holdfast/admin.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test.h"

#define assert_label(expected, ...)                                                                \
    do {                                                                                           \
        char label[HF_NAME_MAX + 1];                                                               \
        assert_ok(hf_command_label((char *[]){__VA_ARGS__, NULL}, label));                         \
        assert_string_equal(label, expected);                                                      \
    } while (0)

#define assert_text_label(expected, text)                                                          \
    assert_label(expected, "/bin/sh", "-c", "--", text, "SECRET")

TEST(a_label_names_the_script_behind_wrappers_and_interpreters)
{
    assert_label("pg_dump", "/usr/bin/pg_dump", "SECRET");
    assert_label("job", "env", "-i", "-u", "SECRET", "A=/x/SECRET", "./job", "SECRET");
    assert_label("job", "sudo", "-nu", "SECRET", "--group=SECRET", "A=b", "nice", "-n5", "job");
    assert_label("job", "timeout", "-k", "5", "--signal", "INT", "1h", "nice", "-10", "--", "job");
    assert_label("a.sh", "bash", "-euo", "pipefail", "/opt/a.sh", "SECRET");
    assert_label("a.py", "uv", "run", "python3.11", "-u", "-X", "SECRET", "a.py", "SECRET");
    assert_label("app.jobs", "python3", "-um", "app.jobs", "SECRET");
    assert_label("a.jar", "java", "-Dkey=SECRET", "-Xmx1g", "-jar", "lib/a.jar", "SECRET");
    assert_label("com.a.Main", "java", "-cp", "SECRET", "com.a.Main", "SECRET");
    assert_label("env", "bash", "./env", "SECRET");
    assert_label("a?b", "sh", "a\033b");
    assert_status(hf_command_label((char *[]){NULL}, (char[HF_NAME_MAX + 1]){0}), HF_INVALID);
}

TEST(a_label_is_the_last_sure_name_when_the_next_could_be_a_secret)
{
    assert_label("env", "env", "A=SECRET");
    assert_label("env", "env", "-u");
    assert_label("env", "env", "-S", "job SECRET");
    assert_label("sudo", "sudo", "--new-option", "SECRET", "job");
    assert_label("timeout", "timeout", "5");
    assert_label("nice", "nice", "A=/x/SECRET");
    assert_label("uv", "uv", "publish", "SECRET");
    assert_label("python3", "sudo", "python3", "-c", "SECRET", "SECRET");
    assert_label("python3", "python3", "-", "SECRET");
    assert_label("python3", "python3", "-mjob", "SECRET");
    assert_label("perl", "perl", "-we", "SECRET");
    assert_label("node", "node", "--eval=SECRET", "SECRET");
    assert_label("ruby", "ruby", "https://host/SECRET");
    assert_label("java", "java", "@SECRET", "SECRET");
    assert_label("bash", "bash", "-s", "SECRET");
    assert_label("bash", "bash", "+o", "SECRET");
    assert_label("bash", "bash", "/dev/fd/63", "SECRET");
    assert_label("php", "php", "--", "SECRET");
}

TEST(a_command_line_that_is_one_word_shows_no_arguments)
{
    assert_label("mysql", "/usr/bin/mysql -pSECRET");
    assert_label("curl", "curl https://host/SECRET");
    assert_label("KEY", "KEY=a/SECRET", "job");
    assert_label("sudo", "sudo", "-i", "job SECRET");
    assert_label("bash", "bash", "job.sh\tSECRET");
    assert_text_label("sh", "'job SECRET'");

    char path[] = "/tmp/my job XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    assert_label(path + strlen("/tmp/"), path, "SECRET");
    assert_label(path + strlen("/tmp/"), "sh", path, "SECRET");
    unlink(path);
}

TEST(a_shells_text_is_labelled_by_its_first_command_that_does_some_work)
{
    assert_text_label("job", "job SECRET | other");
    assert_text_label("job", "job>log");
    assert_text_label("job", "A='x; SECRET' B=\"y SECRET\" C=$D job $(cat SECRET)");
    assert_text_label("a.py", "# SECRET\nset -e; cd /SECRET && exec python3 \"$HOME/a.py\" SECRET");
    assert_text_label("job", "export A=SECRET\nbash -lc 'sudo job SECRET'");

    static char *const unsure[] = {"",
                                   "A=x\\ SECRET job",
                                   "A=$(echo SECRET) job",
                                   "A=\"$(echo \" SECRET \")\" job",
                                   "A=`echo SECRET` job",
                                   "A=${B:- SECRET } job",
                                   "A=$'\\' SECRET ' job",
                                   "A=(x SECRET) job",
                                   "A='x SECRET",
                                   "$JOB SECRET",
                                   "2>SECRET job",
                                   ": <<END\nSECRET\nEND",
                                   "for word in SECRET; do job; done"};
    for (size_t i = 0; i < COUNT(unsure); i++)
        assert_text_label("sh", unsure[i]);

    static char text[8192];
    for (size_t start = 4080; start < 4100; start++) {
        stpcpy((char *)memset(text, ' ', start) + start, "SECRET=x");
        assert_text_label("sh", text);
    }
}
