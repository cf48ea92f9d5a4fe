import { readFile, writeFile } from "node:fs/promises";
import { revalidatePath, unstable_cache } from "next/cache";

const read = () => readFile(process.env.CONTENT ?? "", "utf8").catch(() => "built");
const headline = unstable_cache(read, [], { tags: ["the news"] });

async function publish(form) {
  "use server";
  await writeFile(process.env.CONTENT, form.get("headline"));
  revalidatePath("/news");
}

export default async function News() {
  return (
    <form action={publish}>
      <h1>{await headline()}</h1>
      <input name="headline" />
      <button>Publish</button>
    </form>
  );
}
