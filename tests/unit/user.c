#include "base/user.h"

#include <stdio.h>
#include <string.h>

#include "test.h"

TEST(a_user_is_named_by_the_file_or_else_the_environment_or_else_its_number)
{
    FILE *file = tmpfile();
    fprintf(file,
            "+::::::\nbroken\nlong:x:5:5:%0500d:x:7:\nroot:x:0:0::/:\nan n@corp\xff:x:7:7::/:", 0);
    fflush(file);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    static const struct {
        uid_t uid;
        const char *login, *expected;
    } cases[] = {{0, "ann", "root"},      {5, NULL, "long"},
                 {7, NULL, "an_n@corp?"}, {9, "ldap user", "ldap_user"},
                 {9, "root", "9"},        {4000000000, "", "4000000000"}};
    char user[HFI_USER_MAX + 1];
    for (size_t i = 0; i < COUNT(cases); i++) {
        hfi_user_name(cases[i].uid, path, cases[i].login, user);
        assert_string_equal(user, cases[i].expected);
    }
    fclose(file);
    hfi_user_name(0, path, NULL, user);
    assert_string_equal(user, "0");

    assert_string_equal(hfi_split_user("ann@corp@db1", user), "db1");
    assert_string_equal(user, "ann@corp");
    assert_string_equal(hfi_split_user("db1", user), "db1");
    assert_string_equal(user, "");
}
