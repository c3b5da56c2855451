# Writes the Lua or SQL file INPUT to OUTPUT as a C string literal. Comment lines become empty, so
# they cost nothing on the wire and line numbers stay true.
file(READ ${INPUT} text)
string(REGEX REPLACE "\n *--[^\n]*" "\n" text "\n${text}")
string(SUBSTRING "${text}" 1 -1 text)
string(REPLACE "\\" "\\\\" text "${text}")
string(REPLACE "\"" "\\\"" text "${text}")
string(REPLACE "?" "\\?" text "${text}")
string(REPLACE "\n" "\\n\"\n\"" text "${text}")
file(WRITE ${OUTPUT} "\"${text}\"\n")
