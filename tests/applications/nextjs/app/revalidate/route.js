import { revalidatePath, revalidateTag } from "next/cache";

export async function POST(request) {
  const { path, tag } = await request.json();
  path ? revalidatePath(path) : revalidateTag(tag, { expire: 0 });
  return new Response();
}
