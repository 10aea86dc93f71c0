"""Builds Java solutions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lastmove._check.languages.base import BuildPlan, CallSignature
from lastmove._check.languages.c_family import CFamilyLanguage
from lastmove._check.stack_limit import JUDGE_STACK_BYTES

_LEETCODE_IMPORTS = "".join(
    f"import java.{package}.*;" for package in ("util", "util.function", "util.stream", "math")
)
_RUN_FLAGS = [
    f"-Xss{JUDGE_STACK_BYTES}",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-DONLINE_JUDGE=true",
]
_COMPILE_FLAGS = ["-encoding", "UTF-8", "-nowarn", "-cp", ".", "-d", "."]
_MAIN_PATTERN = r"\bvoid\s+(?P<name>main)\s*\((?P<parameters>[^()]*)\)"
_PUBLIC_TYPE_PATTERN = r"\bpublic\s+(?=(?:\w+\s+)?(?:class|enum|interface|record)\s+(\w+))"
# The driver uses reflection, since the method may be private or static. TYPES holds the names of
# `ArgumentType` members.
_DRIVER_TEMPLATE = """import java.lang.reflect.*;

class LastmoveDriver {
    static final String[] TYPES = "%s".split(" ");
    static java.util.StringTokenizer tokens;

    public static void main(String[] unused) throws Throwable {
        byte[] text = java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("cases"));
        tokens = new java.util.StringTokenizer(new String(text));
        java.io.PrintStream answers = new java.io.PrintStream("answers", "UTF-8");
        Class<?> cls = Class.forName("%s");
        Method method = null;
        for (Method m : cls.getDeclaredMethods()) {
            if (!m.getName().equals("%s") || m.getParameterCount() != TYPES.length) continue;
            if (method == null || rankOverload(m) > rankOverload(method)) method = m;
        }
        method.setAccessible(true);
        boolean isStatic = Modifier.isStatic(method.getModifiers());
        for (int remaining = count(); remaining > 0; --remaining) {
            Type[] types = method.getGenericParameterTypes();
            Object[] arguments = new Object[types.length];
            for (int i = 0; i < types.length; ++i) arguments[i] = read(types[i]);
            try {
                Object answer = method.invoke(isStatic ? null : fresh(cls), arguments);
                answers.print((answer == null ? "\\025None" : answer) + "\\036");
            } catch (InvocationTargetException error) {
                throw error.getCause();
            }
        }
        System.exit(0);
    }

    // Among the overloads that accept the arguments, prefer a public one, then the narrowest.
    static int rankOverload(Method method) {
        int mismatches = 0;
        int widened = 0;
        for (int i = 0; i < TYPES.length; ++i) {
            String name = getTypeName(method.getParameterTypes()[i]);
            if (name.equals(TYPES[i])) continue;
            boolean isWider = name.equals("HUGE") || name.equals("LONG") && TYPES[i].equals("INT");
            if (isWider && !TYPES[i].matches("STRING|LIST")) ++widened;
            else ++mismatches;
        }
        return (Modifier.isPublic(method.getModifiers()) ? 100 : 0) - 1000 * mismatches - widened;
    }

    static String getTypeName(Class<?> type) {
        if (type == int.class || type == Integer.class) return "INT";
        if (type == long.class || type == Long.class) return "LONG";
        if (type == java.math.BigInteger.class) return "HUGE";
        if (type == String.class) return "STRING";
        return type.isArray() || Iterable.class.isAssignableFrom(type) ? "LIST" : "";
    }

    static int count() {
        return Integer.parseInt(tokens.nextToken());
    }

    static Object read(Type type) throws Throwable {
        if (type == long.class || type == Long.class) return Long.valueOf(tokens.nextToken());
        if (type == java.math.BigInteger.class) return new java.math.BigInteger(tokens.nextToken());
        if (type == String.class) {
            byte[] bytes = new byte[count()];
            for (int i = 0; i < bytes.length; ++i) bytes[i] = (byte) count();
            return new String(bytes, "UTF-8");
        }
        if (type instanceof ParameterizedType) {
            Type itemType = ((ParameterizedType) type).getActualTypeArguments()[0];
            java.util.List<Object> list = new java.util.ArrayList<>();
            for (int remaining = count(); remaining > 0; --remaining) list.add(read(itemType));
            return list;
        }
        Class<?> itemType = ((Class<?>) type).getComponentType();
        if (itemType == null) return count();
        Object array = Array.newInstance(itemType, count());
        for (int i = 0; i < Array.getLength(array); ++i) Array.set(array, i, read(itemType));
        return array;
    }

    static Object fresh(Class<?> cls) throws Throwable {
        for (Constructor<?> constructor : cls.getDeclaredConstructors()) {
            constructor.setAccessible(true);
            if (constructor.getParameterCount() == 0) return constructor.newInstance();
            if (constructor.getParameterTypes()[0] == cls.getEnclosingClass())
                return constructor.newInstance(fresh(cls.getEnclosingClass()));
        }
        throw new Error(cls + " needs a constructor without arguments");
    }
}
"""


class Java(CFamilyLanguage):
    name = "Java"
    suffixes = (".java",)
    version_flag = "-version"
    function_pattern = (
        r"\b(?P<name>\w+)\s*\((?P<parameters>[^(),;]*[\w>\]]\s+\w[^();]*)\)[\w\s,.]*\{"
    )

    def iter_build_plans(
        self, source: str, signature: CallSignature | None, source_path: Path, build_directory: Path
    ) -> Iterator[BuildPlan]:
        package_match = re.search(r"\bpackage\s([\w\s.]*);", self.mask_non_code(source))
        package = re.findall(r"\w+", package_match[1]) if package_match else []
        driver_files = {}
        if signature:
            entry_point = signature.entry_point
            scopes = entry_point.enclosing_scopes
            imports_offset = package_match.end() if package_match else 0
            if not scopes:
                source = self._wrap_in_class(source, imports_offset)
            source = source[:imports_offset] + _LEETCODE_IMPORTS + source[imports_offset:]
            class_name = ".".join([*package, "$".join(scopes) or "Solution"])
            type_names = " ".join(argument_type.name for argument_type in signature.argument_types)
            driver = _DRIVER_TEMPLATE % (type_names, class_name, entry_point.name)
            driver_files["LastmoveDriver.java"] = driver
            deduplicated = self.rename_duplicates(source, entry_point)
            variants = [source, self.replace_in_code(deduplicated, _PUBLIC_TYPE_PATTERN)]
            main_class = "LastmoveDriver"
            default_stem = "Solution"
        else:
            variants = [source]
            # The implicit class of a compact source file is named after the file.
            default_stem = "LastmoveMain"
            main_methods = self.find_functions(source, _MAIN_PATTERN)
            if not main_methods:
                return
            scopes = main_methods[0].enclosing_scopes
            main_class = ".".join([*package, "$".join(scopes) or default_stem])
        # Try without sibling files first, since one of them could shadow a JDK class.
        source_roots = [source_path.parent, *source_path.parents[len(package) :][:1]]
        sibling_flags = ["-sourcepath", os.pathsep.join(map(str, source_roots))]
        run_command = [self.find_executable("java"), *_RUN_FLAGS, "-cp", ".", main_class]
        compiler = self.find_executable("javac")
        for variant in dict.fromkeys(variants):
            stem = self._find_public_type(variant) or default_stem
            files = {f"{stem}.java": variant, **driver_files}
            for flags in ([], sibling_flags):
                yield BuildPlan(files, [compiler, *_COMPILE_FLAGS, *flags, *files], run_command)

    def _wrap_in_class(self, source: str, imports_offset: int) -> str:
        """Wrap the code after the imports, which begin at `imports_offset`, in `class Solution`."""
        code = self.mask_non_code(source)
        import_ends = [match.end() for match in re.finditer(r"\bimport\s[^;]*;", code)]
        start = max(import_ends, default=imports_offset)
        end = len(code.rstrip())
        return f"{source[:start]} class Solution {{ {source[start:end]} }}{source[end:]}"

    def _find_public_type(self, source: str) -> str | None:
        """Return the name of the top-level public type, which the file name must match."""
        code = self.mask_non_code(source)
        for match in re.finditer(_PUBLIC_TYPE_PATTERN, code):
            if code.count("{", 0, match.start()) == code.count("}", 0, match.start()):
                return match[1]
        return None
